"""A model that is ready to use: all that can be worked out before the rows come."""

import numpy as np

from foldwise.data.arrays import Ints, blocks
from foldwise.data.fit import Fit
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Features
from foldwise.model.document import ModelDocument
from foldwise.model.fitted import Scores
from foldwise.parallel import parallel_map

# Seconds on one core, from benchmarks/predictions.py.
_A_COLUMN, _A_PRODUCT, _A_DIFFERENCE, _A_CENTRE = 3e-9, 1e-10, 1.5e-10, 3e-9
_LEAST_ROWS = 2**12  # In a block: enough to fill each patch's kernel.


class ReadyModel:
    def __init__(self, document: ModelDocument) -> None:
        self.fitted = document.fitted()
        # Its members' lists would take four times the room of their arrays.
        self.document = document.model_copy(update={"members": []})
        self.outputs = len(document.members[0].intercepts)
        numeric = document.numeric
        # Null becomes NaN, and like a missing cell it is never beyond anything.
        self.low = np.array([own.low for own in numeric], float)
        self.high = np.fmax(
            *np.array([[own.high for own in numeric], [own.horizon_end for own in numeric]], float)
        )
        self.was_complete = np.array([not own.had_missing for own in numeric], bool)
        width = len(numeric) + sum(len(own.levels) for own in document.categorical)
        self.seconds_a_row = sum(_seconds(own.fit, width) for own in self.fitted.members)

    def bytes_for(self, rows: int) -> int:
        """Its features, scores, probabilities and a few more lines, and the blocks in hand."""
        inputs = len(self.document.numeric) + 3 * len(self.document.categorical)
        lines = inputs + 2 * self.outputs + 10
        return 8 * rows * lines + min(rows * 2**13, 2**25)

    def scores(self, features: Features, rows: Ints) -> Scores:
        """A block at a time, so that only one block's are held for each member."""
        cells = 2 * len(self.fitted.members) * self.outputs
        if len(rows) <= (least := min(_LEAST_ROWS, 2**21 // cells)):
            return self.fitted.scores(features, rows)
        first = self.fitted.scores(features, rows[:1])
        whole = [
            None if own is None else np.empty((*own.shape[:-1], len(rows)), own.dtype)
            for own in first
        ]

        def fill(part: slice) -> None:
            for into, own in zip(whole, self.fitted.scores(features, rows[part]), strict=True):
                if into is not None and own is not None:
                    into[..., part] = own

        parallel_map(fill, blocks(len(rows), cells, least))
        return Scores._make(whole)


def _seconds(fit: Fit, width: int) -> float:
    seconds: float = _A_COLUMN * (width + fit.weights.shape[-1]) + _A_PRODUCT * fit.weights.size
    kernels = [fit.encoder.basis.centres] if isinstance(fit.encoder.basis, Rbf) else []
    kernels += [max(fit.patches.centres, key=len)] if fit.patches else []
    return seconds + sum(_A_CENTRE * len(own) + _A_DIFFERENCE * own.size for own in kernels)
