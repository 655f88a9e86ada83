"""A λ path: one factorisation, or one warm start, that serves a whole grid."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks


@dataclass(frozen=True)
class LeftOut:
    """Predictions for each block from a fit without it, preparation held fixed."""

    scores: Floats  # λ × outputs × the blocks' rows
    unsafe: Ints  # Blocks that the shortcut cannot vouch for; the caller refits them.


class Path(ABC):
    @abstractmethod
    def fit(self, lambdas: Floats) -> Fit: ...

    def leave_out(self, blocks: Blocks, lambdas: Floats) -> LeftOut | None:
        """None if there is no shortcut, so that every block must be refitted."""
        return None

    def effective_df(self, lambdas: Floats) -> Floats:
        """The trace of the hat matrix; NaN for a family that has none."""
        return np.full(len(lambdas), np.nan)
