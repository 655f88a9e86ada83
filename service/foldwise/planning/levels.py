"""The levels of a category: those that rows hold, their match in another table, and near misses."""

import re
import unicodedata

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.table import Label, Labels, level_indices
from foldwise.errors import quoted
from foldwise.fields import Notice, notice
from foldwise.wording import listed

_ANSWERS = dict.fromkeys(["yes", "y", "true", "t", "1"], "1") | dict.fromkeys(
    ["no", "n", "false", "f", "0"], "0"
)
# Accents, and marks around or between words. Signs such as + and < carry meaning.
_SLIGHT = re.compile(r"[\u0300-\u036f]|^['\"]+|[.,;:!'\"]+$|(?<=[^\W\d])[-_ .'’]+(?=[^\W\d])")
_MOST_LEVELS_TO_COMPARE = 1000


def levels_in(labels: Labels, rows: Ints) -> tuple[list[Label | None], Ints]:
    """The levels that these rows hold, missing last; and every row's index among them, or −1."""
    every: list[Label | None] = [*labels.levels, None]
    held = np.zeros(len(every), dtype=bool)
    held[labels.codes[rows]] = True
    recoded = np.where(held, held.cumsum() - 1, -1)
    return [every[level] for level in np.flatnonzero(held).tolist()], recoded[labels.codes]


def recode(labels: Labels, levels: list[Label | None], *, as_written: bool) -> Ints:
    """Each row's index in another table's `levels`; −1 where it is none of them."""
    return labels.among(level_indices(levels, as_written=as_written), as_written=as_written)


def lookalike_notices(name: str, labels: Labels, as_written: bool) -> list[Notice]:
    notices = []
    if labels.lookalikes:
        found = f"In {quoted(name)}, {listed(labels.lookalikes[0])} differ only by case or spaces"
        if as_written:
            advice = "are separate levels. Take the column out of 'categorical' to merge them"
            return [notice("similar_labels", f"{found}, and {advice}.")]
        advice = "count as one level. List the column in 'categorical' to keep them apart"
        notices.append(notice("labels_merged", f"{found}, and {advice}."))
    if similar := _similar(labels.levels[:_MOST_LEVELS_TO_COMPARE]):
        message = (
            f"In {quoted(name)}, {listed(similar)} look alike, but are separate levels. If they "
            "mean the same, spell them the same."
        )
        notices.append(notice("similar_labels", message))
    return notices


def _similar(levels: tuple[Label, ...]) -> list[Label]:
    """The first few that differ only by punctuation or accents, or are all yes or all no."""
    texts = (unicodedata.normalize("NFD", str(level).lower()) for level in levels)
    keys = [_SLIGHT.sub("", text) for text in texts]
    if {_ANSWERS.get(key) for key in keys} == {"0", "1"}:
        keys = [_ANSWERS[key] for key in keys]
    groups: dict[str, list[Label]] = {}
    for key, level in zip(keys, levels, strict=True):
        groups.setdefault(key, []).append(level)
    return next((group for group in groups.values() if len(group) > 1), [])
