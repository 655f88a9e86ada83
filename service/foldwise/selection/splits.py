"""What every way of splitting rows offers."""

from typing import Protocol

from foldwise.data.arrays import Ints
from foldwise.data.splits import Splits


class Scheme(Protocol):
    """A way to split. `rows` index the observations, so it serves any subset of them."""

    def split(self, rows: Ints) -> Splits:
        """With fewer folds than asked for if need be; an UnusableError if none can be made."""

    def outer(self, folds: int) -> "Scheme":
        """The same structure, for the outer folds of a nested assessment."""

    def set_aside(self, fraction: float) -> "Scheme":
        """The same structure, for one test set."""

    def clusters(self, rows: Ints) -> Ints | None:
        """An id for each row, shared by rows that are not independent; None if all are."""

    def row_groups(self) -> Ints | None:
        """Over all the observations: the groups and copies that an assessment keeps whole."""


def several(clusters: Ints | None) -> Ints | None:
    """One cluster shows no variation, where its rows at least show some."""
    return None if clusters is None or clusters.min() == clusters.max() else clusters
