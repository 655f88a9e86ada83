"""Paragraphs and tables for a terminal."""

import textwrap

from foldwise.errors import printable
from foldwise.wording import number

_WIDTH = 80


def wrapped(text: str, most: int, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        subsequent_indent=indent,
        break_on_hyphens=False,
        max_lines=most,
        placeholder=" …",
    )


def interval(low: float | None, high: float | None) -> str:
    return "–" if low is None else f"{number(low)} to {number(high)}"


def table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [printable("   ".join(map(str.ljust, row, widths))).rstrip() for row in rows]
