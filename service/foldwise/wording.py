"""Phrases that notices and summaries share."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from foldwise.errors import quoted

_SHOWN = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[object]) -> str:
    shown = [quoted(name) for name in names[:_SHOWN]]
    if len(names) > _SHOWN:
        shown.append(f"{len(names) - _SHOWN:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def some_rows(rows: NDArray[np.int64]) -> str:
    first = ", ".join(map(str, rows[:_SHOWN].tolist())) + (", …" if len(rows) > _SHOWN else "")
    return f"{counted(len(rows), 'row')} ({first}, counting from 0)"


def figure(value: float) -> str:
    """Three significant digits, written out where that is easy to read."""
    return f"{float(f'{value:.3g}'):,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.3g}"
