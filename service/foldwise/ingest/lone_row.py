"""One row of plain JSON cells, straight to a model's features.

Typing a table takes a few hundred microseconds however small it is. A lone row needs none of that
if each cell can mean only one thing. Any other row, or any fault, is left to the usual reader.
"""

from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from foldwise.data.sample import Features
from foldwise.data.table import MISSING_MARKERS, Label, level_key
from foldwise.ingest.json_text import UNREADABLE
from foldwise.ingest.spellings import Sort, read_word
from foldwise.model.document import ModelDocument
from foldwise.model.inputs import CategoricalInput, NumericInput

Row = dict[str, Label | None]

_NUMBERS = {float, int, bool, type(None)}
_NOT_PLAIN = "text"  # Which is none of those types.


class _Dataset(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    records: tuple[Row] | None = None
    columns: list[str] | None = None
    data: tuple[list[Label | None]] | None = None
    X: tuple[list[Label | None]] | None = None
    index: tuple[Label] | None = None


class _Request(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    model_id: str
    dataset: _Dataset | tuple[Row]
    interval: Any = UNSET
    threshold: Any = UNSET
    model: UnsetType | None = UNSET  # Generated clients send the keys that they leave null.
    encoding: UnsetType | None = UNSET


_decode = msgspec.json.Decoder(_Request).decode


class LoneRow(NamedTuple):
    row: Row
    is_record: bool  # Only a record may leave a column out.
    model_id: str
    options: dict[str, Any]  # Still to be checked.


def read_lone_row(body: bytes) -> LoneRow | None:
    try:
        request = _decode(body)
    except (*UNREADABLE, RecursionError):
        return None
    is_record = False
    match request.dataset:
        case [row] | _Dataset([row], None, None, None):
            is_record = True
        case _Dataset(None, list(names), [cells], None) if (
            len(set(names)) == len(names) == len(cells)
        ):
            row = dict(zip(names, cells, strict=True))
        case _Dataset(None, None, None, [cells]):
            row = {f"x{position}": cell for position, cell in enumerate(cells)}
        case _:
            return None
    # msgspec keeps the last of a repeated key, and then the body has a colon too many.
    colons = body.count(b":") + body.count(rb"\u003")  # One in a string may be escaped.
    if not row or colons > msgspec.json.encode(request).count(b":"):
        return None
    options = {"interval": request.interval, "threshold": request.threshold}
    return LoneRow(
        row, is_record, request.model_id, {k: own for k, own in options.items() if own is not UNSET}
    )


class RowReader:
    def __init__(self, model: ModelDocument) -> None:
        self._numeric, self._categorical = model.numeric, model.categorical
        self._names = [own.name for own in model.numeric]
        self._inputs = {*self._names, *(own.name for own in model.categorical)}
        inputs: list[NumericInput | CategoricalInput] = [*model.numeric, *model.categorical]
        self._required = {own.name for own in inputs if not own.missing_share}
        self._special = [at for at, own in enumerate(model.numeric) if _is_special(own)]
        self._positions = np.arange(len(self._names))
        self._level_counts = np.array([len(own.levels) for own in model.categorical], np.int64)

    def features(self, row: Row, *, is_record: bool) -> Features | None:
        omits_blanks = is_record and self._inputs > row.keys() >= self._required
        if not (omits_blanks or row.keys() >= self._inputs):
            return None
        numbers = list(map(row.get, self._names))
        for at in self._special:
            numbers[at] = _special_number(self._numeric[at], numbers[at])
        codes = [_code(own, row.get(own.name)) for own in self._categorical]
        if -1 in codes or not _NUMBERS.issuperset(map(type, numbers)):
            return None
        try:
            values = np.array([numbers], np.float64)
        except OverflowError:
            return None
        return Features(values, self._positions, np.array([codes], np.int64), self._level_counts)

    def empty_row(self) -> Features:
        values, codes = (
            np.full((1, len(self._names)), np.nan),
            np.full((1, len(self._categorical)), -1),
        )
        return Features(values, self._positions, codes, self._level_counts)


def _is_special(column: NumericInput) -> bool:
    return column.kind == "date" or bool(column.missing) or column.unit == "%"


def _special_number(column: NumericInput, cell: Label | None) -> Label | None:
    """Or `_NOT_PLAIN`."""
    if cell is None:
        return _NOT_PLAIN if column.date_format else None
    if column.kind == "date":
        sort, day_first, month_first, _ = read_word(cell)
        is_plain = sort == Sort.DATE and day_first == month_first and not column.missing
        return day_first if is_plain else _NOT_PLAIN
    is_plain = all(read_word(own).first != cell for own in column.missing) and column.unit != "%"
    return cell if is_plain else _NOT_PLAIN


def _code(column: CategoricalInput, cell: Label | None) -> int:
    """−1 if it is not plain."""
    if cell is None:
        return column.indices.get(None, -1)
    if column.missing or str(cell).strip() in MISSING_MARKERS:
        return -1
    return column.indices.get(level_key(cell, as_written=column.as_written), -1)
