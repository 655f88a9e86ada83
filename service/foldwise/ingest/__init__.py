"""From bytes to a validated request and typed tables."""
