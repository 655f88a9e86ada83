"""Splits, scoring, choice and assessment."""
