"""Compiled loops that take cells from bytes into arrays, with no Python object for each.

A plain number is read on the spot. Any other cell is a word, set aside to be read once for each
distinct spelling. numba's cache does not notice a change in a function that another file inlines:
after editing `basics`, `numbers` or `tokens`, delete this folder's `__pycache__`.
"""
