"""The sizes of a design's directions, which are what a linear family's λ is weighed against."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.solvers.base import Recipe

_PROBE_ROWS = 600
_PROBE_COLUMNS = 300


def column_scales(sample: Sample, recipe: Recipe) -> tuple[float, float]:
    """Sums of squares: about the least that matters in any direction, and the total."""
    preparation = recipe.prepare(sample)
    some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _PROBE_ROWS))
    encode, has_basis = recipe.encoder(some, preparation), recipe.degree or recipe.sigma
    variances, weakness = preparation.variances(sample), 1.0
    is_small = encode.width(sample.features) < min(_PROBE_COLUMNS, len(some))
    if has_basis or is_small:
        columns = encode(sample.features, some.rows)
        variances = columns.var(axis=0) if has_basis else variances
        weakness = _weakest_combination(columns) if is_small else 1.0
    if recipe.sigma is not None:
        variances = variances.mean() * np.array([1, len(sample)])
    varying = variances[variances > 0] if variances.any() else np.ones(1)
    least = max(varying.min() * min(100 * weakness, 1), 1e-40 * varying.sum())
    return sample.total_weight * float(least), sample.total_weight * float(varying.sum())


def _weakest_combination(columns: Floats) -> float:
    """The correlation matrix's least eigenvalue, exact dependences aside.

    A target may follow the small difference of two large columns, such as start and end times.
    The score is flat until λ falls that far, so an extending grid would stop short of it.
    """
    centred = columns - columns.mean(axis=0)
    gram = centred.T @ centred
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    eigenvalues = np.linalg.eigvalsh(gram / sizes / sizes[:, None])
    return float(eigenvalues[eigenvalues > 1e-13 * eigenvalues[-1]].min(initial=1))
