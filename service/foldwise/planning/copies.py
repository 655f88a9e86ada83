"""Keeping models from being tested on rows that they have seen."""

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.sample import Sample
from foldwise.data.table import Table
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.planning.levels import recode
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_request import ValidationSpec
from foldwise.selection import copies
from foldwise.wording import agreeing, counted, listed

_TOLERABLE_OVERLAP = 0.05


def copy_groups(
    spec: ValidationSpec, groups: Ints | None, data: ModellingData, outer_only: bool
) -> tuple[Ints | None, list[Notice]]:
    """Groups that also hold copies together; None if there are none, or they may part."""
    sample, aside = data.sample, ""
    if (found := copies.find_copies(sample)) is None:
        if not (renumbered := copies.without_row_numbers(sample)):
            return None, []
        sample, found, columns = renumbered
        aside = f" but for {listed([data.inputs.numeric[column].name for column in columns])}"
    merged = found if groups is None else copies.joined(groups[sample.rows], found)
    together = spec.copies == "together"
    if spec.copies is None:
        if copies.are_natural(sample, found):
            return None, []
        # A few chance copies can chain most of the caller's groups into one.
        before = 0 if groups is None else len(np.unique(groups[sample.rows]))
        together = int(merged.max()) + 1 >= max(before / 2, 3)

    count = len(found) - int(found.max()) - 1
    repeats = f"{counted(count, 'row')} {agreeing(count, 'repeat')} another exactly{aside}"
    if together:
        where = "outer " * outer_only
        advice = (
            f"Copies stay on one side of each {where}split, so that no model is tested on a row "
            'it has seen. If they are independent observations, set "validation": '
            '{"copies": "apart"}.'
        )
    else:
        advice = (
            "Copies may fall on both sides of a split, which flatters flexible models unless they "
            'are independent observations. Otherwise remove them, or set "validation": '
            '{"copies": "together"}.'
        )
    notices = [notice("duplicate_rows", f"{repeats}. {advice}")]
    if not together:
        return None, notices
    ids = np.zeros(data.table.row_count, dtype=np.int64)
    ids[sample.rows] = merged
    return ids, notices


def overlap_with_training(
    spec: ValidationSpec, test: Sample, table: Table, data: ModellingData
) -> tuple[bool, list[Notice]]:
    """Whether enough of a separate test set was seen in training to flatter the estimate."""
    seen, verb, what = np.zeros(len(test), dtype=bool), "repeat", "a training row"
    if spec.copies != "apart":
        seen = copies.also_in(test, data.sample)
    if spec.group_by is not None and spec.group_by in table.positions and not seen.any():
        known, own = (
            t.labels(spec.group_by, as_written=False, strict=False) for t in (data.table, table)
        )
        seen = recode(own, [*known.levels], as_written=False)[test.rows] >= 0
        verb, what = "belong", f"to a training group of {quoted(spec.group_by)}"
    if not (count := int(seen.sum())):
        return False, []
    message = (
        f"{count:,} of the {counted(len(test), 'test row')} {agreeing(count, verb)} {what}, "
        "which flatters the estimate. Remove them from one side, or send no test set."
    )
    return bool(seen.mean() > _TOLERABLE_OVERLAP), [notice("test_overlaps_training", message)]
