"""Kernel ridge: exact in `exact`, and restricted to landmark rows in `nystrom`."""
