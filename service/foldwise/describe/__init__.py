"""Results as response fields and words."""
