"""Which columns are features, and how any table's cells become the same features."""

from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.sample import Features
from foldwise.data.table import Column, Label, Labels, Table, level_key
from foldwise.errors import UnusableError, quoted, suggestion
from foldwise.fields import Notice, notice
from foldwise.model.inputs import CategoricalInput
from foldwise.schemas.selection_request import ModellingSpec
from foldwise.wording import listed, some_rows

_MANY_LEVELS = 20


@dataclass(frozen=True)
class Inputs:
    numeric: list[Column]
    categorical: list[CategoricalInput]

    def read(self, table: Table, rows: Ints) -> tuple[Features, list[Notice]]:
        """These features from another table, whose columns match by name."""
        for name in [column.name for column in self.numeric] + [c.name for c in self.categorical]:
            if name not in table.positions:
                hint = (
                    suggestion(name, table.positions) or " Add it, with null where it is unknown."
                )
                detail = f"The model needs a column {quoted(name)}.{hint}"
                raise UnusableError("missing_column", detail, table.pointer)
        numeric = table.numeric_positions([column.name for column in self.numeric])
        for wanted, position in zip(self.numeric, numeric.tolist(), strict=True):
            if table.columns[position].kind != wanted.kind:
                _refuse_other_kind(table, wanted)
        matched = [_matched(table, column, rows) for column in self.categorical]
        features = self._features(table, numeric, [codes for codes, _ in matched])
        return features, [own for _, notices in matched for own in notices]

    def _features(self, table: Table, numeric: Ints, codes: list[Ints]) -> Features:
        values = table.values
        if 2 * len(numeric) < values.shape[1]:  # Each pass reads whole rows.
            values, numeric = values.take(numeric, axis=1), np.arange(len(numeric))
        stacked = np.column_stack(codes) if codes else np.empty((table.row_count, 0), np.int64)
        counts = np.array([len(column.levels) for column in self.categorical], dtype=np.int64)
        return Features(values, numeric, stacked, counts)

    @classmethod
    def choose(
        cls, spec: ModellingSpec, table: Table, roles: dict[str, str], rows: Ints
    ) -> tuple["Inputs", Features, list[Notice]]:
        """`roles` maps the columns that have another job to that job's key."""
        as_written, named = set(spec.categorical), {*spec.categorical, *(spec.features or ())}
        numeric, categorical, codes, dropped, notices = [], [], [], [], []
        for column in _candidates(spec, table, roles):
            if column.kind != "categorical" and column.name not in as_written:
                numeric.append(column)
                continue
            labels = table.labels(column.name, as_written=column.name in as_written)
            levels, own_codes = levels_in(labels, rows)
            distinct, filled = len(levels) - (None in levels), (labels.codes[rows] >= 0).sum()
            if column.name not in named and distinct > max(_MANY_LEVELS, filled / 2):
                dropped.append(column.name)
                continue
            notices += lookalike_notices(column.name, labels, column.name in as_written)
            categorical.append(
                CategoricalInput(
                    name=column.name, levels=levels, as_written=column.name in as_written
                )
            )
            codes.append(own_codes)

        if dropped:
            message = (
                f"Left out {listed(dropped)}: text that is mostly distinct, like names or ids, "
                "tells nothing about new rows. List a column in 'categorical' to use it anyway."
            )
            notices.append(notice("column_dropped", message))
        if not numeric and not categorical:
            detail = "No column is left to predict from. Send a feature beside the target."
            if dropped:
                detail += f" To use {listed(dropped)}, list it in 'categorical'."
            raise UnusableError("no_features", detail, "/dataset")
        inputs = cls(numeric, categorical)
        positions = table.numeric_positions([column.name for column in numeric])
        return inputs, inputs._features(table, positions, codes), notices


def _candidates(spec: ModellingSpec, table: Table, roles: dict[str, str]) -> list[Column]:
    for key in "features", "ignore", "categorical":
        for index, name in enumerate(getattr(spec, key) or ()):
            table.column(name, f"/{key}/{index}")
            if key == "features" and name in roles:
                detail = f"{quoted(name)} is the request's '{roles[name]}', so it is not a feature."
                raise UnusableError("conflicting_columns", detail, f"/features/{index}")
    wanted = table.positions if spec.features is None else set(spec.features)
    unwanted = {*spec.ignore, *roles}
    return [c for c in table.columns if c.name in wanted and c.name not in unwanted]


def levels_in(labels: Labels, rows: Ints) -> tuple[list[Label | None], Ints]:
    """The levels that these rows hold, missing last; and every row's index among them, or −1."""
    every: list[Label | None] = [*labels.levels, None]
    held = np.zeros(len(every), dtype=bool)
    held[labels.codes[rows]] = True
    recoded = np.where(held, held.cumsum() - 1, -1)
    return [every[level] for level in np.flatnonzero(held).tolist()], recoded[labels.codes]


def recode(labels: Labels, levels: list[Label | None], *, as_written: bool) -> Ints:
    """Each row's index in another table's `levels`; −1 where it is none of them."""

    def key(level: Label | None) -> str | None:
        return None if level is None else level_key(level, as_written=as_written)

    known = {key(level): index for index, level in enumerate(levels)}
    found = [known.get(key(level), -1) for level in (*labels.levels, None)]
    return np.array(found, dtype=np.int64)[labels.codes]


def lookalike_notices(name: str, labels: Labels, as_written: bool) -> list[Notice]:
    if not labels.lookalikes:
        return []
    found = f"In {quoted(name)}, {listed(labels.lookalikes[0])} differ only by case or spaces"
    if as_written:
        advice = "are separate levels. Take the column out of 'categorical' to merge them"
        return [notice("similar_labels", f"{found}, and {advice}.")]
    advice = "count as one level. List the column in 'categorical' to keep them apart"
    return [notice("labels_merged", f"{found}, and {advice}.")]


def _matched(table: Table, column: CategoricalInput, rows: Ints) -> tuple[Ints, list[Notice]]:
    labels = table.labels(column.name, as_written=column.as_written, strict=False)
    codes = recode(labels, column.levels, as_written=column.as_written)
    if not len(unseen := rows[codes[rows] < 0]):
        return codes, []
    first = labels.codes[unseen[0]]
    example = "a missing cell" if first < 0 else quoted(labels.levels[first])
    message = (
        f"{quoted(column.name)} holds a level that training never saw, such as {example}, in "
        f"{some_rows(unseen)}. It counts as none of the known levels. Check its spelling, or "
        "select again with such rows."
    )
    return codes, [notice("unseen_level", message)]


def _refuse_other_kind(table: Table, wanted: Column) -> None:
    filled = np.flatnonzero(~np.isnan(table.numbers(wanted.name)))
    if len(filled):
        expected = "dates, such as 2024-01-31" if wanted.kind == "date" else "numbers"
        problem = f"is not what the model was trained on. Send {expected}."
        raise table.cell_error("wrong_column_kind", int(filled[0]), wanted.name, problem)
