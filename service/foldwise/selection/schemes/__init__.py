"""Ways to split rows, one a file."""
