"""Ridge on columns that are the same in every split, from one pass over the rows.

Rows that train the same splits form a class, and a training set's Gram matrix is the sum of its
classes'. Under k-fold the classes are the folds; under forward validation, the periods.
"""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.fit import Fit
from foldwise.data.sample import Blocks
from foldwise.data.splits import Splits
from foldwise.parallel import parallel_map
from foldwise.solvers.design import Design
from foldwise.solvers.estimator import SplitFits
from foldwise.solvers.shifted import Shifted

_MOST_SPLITS = 62  # The bits of a row's class.
MOST_SHARED_CELLS = 2**26


def can_share(rows: int, width: int, matrices: int) -> bool:
    """Not where they would be too many to hold, or larger than the rows' own kernel."""
    return matrices <= _MOST_SPLITS and width < rows and matrices * width**2 <= MOST_SHARED_CELLS


def fit_splits(design: Design, splits: Splits, lambdas: Floats) -> SplitFits | None:
    rows = len(design.sample)
    if not can_share(rows, design.width, len(splits)) or not lambdas.min() > 0:
        return None
    signatures = np.full(rows, 1 << len(splits))  # The fit to all rows is one more split.
    for split in range(len(splits)):
        signatures[splits.training_positions(rows, split)] |= 1 << split
    classes, ids = np.unique(signatures, return_inverse=True)
    if not can_share(rows, design.width, len(classes)):
        return None
    members = Blocks.by(ids)
    grams = parallel_map(lambda own: design.gram(members[own]), range(len(classes)))

    def fit(split: int) -> Fit:
        first, *others = np.flatnonzero(classes >> split & 1)
        gram = grams[first].copy()
        for other in others:
            gram += grams[other]
        return _from_gram(design, gram, lambdas)

    *by_split, whole = parallel_map(fit, range(len(splits) + 1))
    return SplitFits(by_split, whole)


def _from_gram(design: Design, gram: Floats, lambdas: Floats) -> Fit:
    width = design.width
    means, centred = design.centred(gram)
    weights = Shifted(centred[:width, :width]).solve(centred[width:, :width].copy(), lambdas)
    return design.fit(weights, means)
