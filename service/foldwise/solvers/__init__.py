"""Model families, each fitting a whole λ path."""
