"""Results as HTML, plain text and CSV; and predictions as JSON."""
