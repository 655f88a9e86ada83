"""The fitted model, and its portable document."""
