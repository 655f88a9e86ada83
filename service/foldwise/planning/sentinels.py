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
_LEAST_VALUES = 5  # Among fewer, any value is far from the rest.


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
    for ends in low, high:
        for at in np.flatnonzero((ends == -1) | (ends == -9) | (abs(ends) >= 99)).tolist():
            if not _CODE.fullmatch(f"{(end := float(ends[at])):.12g}"):
                continue
            values = table.numbers(names[at])[rows]
            count, rest = int((values == end).sum()), values[abs(values - end) > 0]
            if len(distinct := np.unique(rest)) < _LEAST_VALUES - 3 * (abs(end) >= 99):
                continue
            gap, span = abs(distinct - end).min(), np.ptp(distinct)
            is_lone_negative = end < 0 <= distinct[0]
            if end <= -99 and is_lone_negative and (count > 1 or gap > span):
                yield Sentinel(names[at], spelled(end, 0), count, is_certain=True)
            elif gap > span * (1 if count > 1 else 3) or (
                is_lone_negative and count > 1 and gap > span / 5
            ):
                yield Sentinel(names[at], spelled(end, 0), count, is_certain=False)
