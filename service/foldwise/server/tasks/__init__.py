"""What workers run: from a request's bytes to its reply's."""
