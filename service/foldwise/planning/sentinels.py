"""Numbers such as −999 that stand for a missing cell."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Label, Table, spelled
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.wording import counted, listed

_CODE = re.compile(r"-?9{2,}[78]?(\.9+)?|-?(7{3,}|8{3,})|-(1|9|32768)|2147483647")
_HEAD_ROWS = 20  # Enough to rule out nearly every column.
_LEAST_VALUES = 5  # Beside fewer, −1 is as likely a level of a scale.


class Sentinel(NamedTuple):
    name: str
    value: Label
    rows: int
    is_certain: bool  # Far below a column that is otherwise never negative.


def sentinel_notices(found: list[Sentinel]) -> list[Notice]:
    notices = []
    if certain := [own for own in found if own.is_certain]:
        key = json.dumps({certain[0].name[:60]: []}, ensure_ascii=False)
        advice = f'It was read as missing. If it is real, set "missing": {key}.'
        notices.append(notice("sentinel_as_missing", f"{_described(certain)} {advice}"))
    if likely := [own for own in found if not own.is_certain]:
        key = json.dumps({own.name[:60]: [own.value] for own in likely[:5]}, ensure_ascii=False)
        advice = f'If it stands for a missing cell, set "missing": {key}.'
        notices.append(notice("sentinel_suspected", f"{_described(likely)} {advice}"))
    return notices


def _described(found: list[Sentinel]) -> str:
    (name, value, rows, _), *others = found
    more = f", and likewise for {listed([own.name for own in others])}" if others else ""
    return f"{quoted(name)} holds {value} in {counted(rows, 'row')}, unlike its other values{more}."


def sentinels(
    table: Table, names: list[str], low: Floats, high: Floats, rows: Ints
) -> Iterator[Sentinel]:
    """Among the lowest and highest values of these columns."""
    may_be_digit = ((low == -1) | (low == -9)) & (high >= _LEAST_VALUES)
    head = table.values[rows[:_HEAD_ROWS]].take(table.numeric_positions(names), axis=1)
    stands_high = (high >= 99) & ~(((low + high) / 2 < head) & (head < high)).any(axis=0)
    for ends, may_be_code in (low, may_be_digit | (low <= -99)), (high, stands_high):
        for at in np.flatnonzero(may_be_code).tolist():
            if not _CODE.fullmatch(f"{(end := float(ends[at])):.12g}"):
                continue
            values = table.numbers(names[at])[rows]
            count, rest = int((values == end).sum()), values[abs(values - end) > 0]
            if len(distinct := np.unique(rest)) < (2 if abs(end) >= 99 else _LEAST_VALUES):
                continue
            gap, span = abs(distinct - end).min(), np.ptp(distinct)
            # In spans of the other values. A code that recurs, or alone has its sign, needs less.
            is_lone_negative = end < 0 <= distinct[0]
            least_gap = (1 if count > 1 else 3) / (5 if is_lone_negative else 1)
            is_certain = is_lone_negative and end <= -99 and (count > 1 or gap > span)
            if is_certain or gap > least_gap * span:
                yield Sentinel(names[at], spelled(end, 0), count, bool(is_certain))
