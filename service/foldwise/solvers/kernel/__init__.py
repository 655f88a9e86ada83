"""Kernel ridge.

- `family` has its options, grid and cost.
- `exact` solves it on all the rows, and `nystrom` on a few landmark rows.
- `widths` learns a width for each input, and `fitted_curves` adds inputs to learn from.
- `patchwork` fits what landmarks leave, one region at a time.
"""
