"""A typed table: what every form of dataset becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.errors import UnusableError, quoted, suggestion

Label = bool | int | float | str
Kind = Literal["numeric", "date", "categorical"]


def level_key(label: Label, *, as_written: bool) -> str:
    """What two labels share if they are the same level, whichever form of dataset held them."""
    text = str(label).lower() if isinstance(label, bool) else str(label)
    return text if as_written else " ".join(text.split()).casefold()


@dataclass(frozen=True)
class Labels:
    """A column read as categories."""

    levels: tuple[Label, ...]  # Sorted, case aside; each in the JSON type it was sent in.
    codes: Ints  # An index into `levels` for each row; -1 where the cell is missing.
    lookalikes: tuple[tuple[str, ...], ...] = ()  # Spellings that differ only by case or spaces.


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    labels: Labels | None = None


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    values: Floats  # rows × columns, row-major; NaN where missing, and in categorical columns.
    pointer: str = "/dataset"  # Where it stood in the request.
    default_target: str | None = None  # The matrix form's `y`.

    @property
    def row_count(self) -> int:
        return len(self.values)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def column(self, name: str, pointer: str) -> Column:
        """The column that the request names at `pointer`."""
        if name not in self.positions:
            detail = f"The dataset has no column {quoted(name)}.{suggestion(name, self.positions)}"
            raise UnusableError("unknown_column", detail, pointer)
        return self.columns[self.positions[name]]

    def numeric_positions(self, names: Sequence[str]) -> Ints:
        """Where these columns stand in `values`. Text in any is an error that names its cell."""
        return np.array([self.positions[name] for name in names], dtype=np.int64)

    def numbers(self, name: str) -> Floats:
        return self.values[:, self.numeric_positions([name])[0]]

    def labels(self, name: str, *, as_written: bool) -> Labels:
        """Any column as categories. `as_written` keeps markers such as NA, and letter case."""
        position = self.positions[name]
        if labels := self.columns[position].labels:
            return labels
        values = self.values[:, position]
        present = ~np.isnan(values)
        levels = np.unique(values[present])
        codes = np.where(present, np.searchsorted(levels, values), -1)
        return Labels(tuple(int(x) if x.is_integer() else x for x in levels.tolist()), codes)
