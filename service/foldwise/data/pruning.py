"""Which features a fit depends on, and the same fit without the others.

A mask runs over the numeric features, then the categorical. Fits with patches have no zeros.
"""

from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.data.curves import Curves
from foldwise.data.fit import Encoder, Fit
from foldwise.data.kernels import Rbf
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Features
from foldwise.data.seasons import Seasonal


def features_used(fit: Fit, features: Features) -> Bools:
    weighted, sources = fit.weights.any(axis=(0, 1)), _sources(fit.encoder, features)
    used = np.zeros(features.count, dtype=bool)
    used[[feature for column in np.flatnonzero(weighted) for feature in sources[column]]] = True
    return used


def pruned(fit: Fit, features: Features, kept: Bools) -> Fit:
    """For rows of only the `kept` features, which must include all that it uses."""
    preparation, basis = fit.encoder.preparation, fit.encoder.basis
    if kept.all():
        return fit
    assert not isinstance(basis, Rbf)
    chosen = set(np.flatnonzero(kept).tolist())
    columns = [j for j, own in enumerate(_sources(fit.encoder, features)) if chosen.issuperset(own)]
    if isinstance(preparation, Curves):
        places = (kept.cumsum() - 1).tolist()
        curves = preparation.curves if basis else [preparation.curves[j] for j in columns]
        moved = [own._replace(feature=places[own.feature]) for own in curves]
        encoder = Encoder(Curves(moved), basis)
    else:
        assert not isinstance(basis, Seasonal)
        numbers = kept[: len(features.numeric)]
        scaling = preparation.fill, preparation.centre, preparation.factor
        basis = basis and replace(basis, numeric=int(numbers.sum()))
        encoder = Encoder(Preparation(*(own[numbers] for own in scaling)), basis)
    return replace(fit, encoder=encoder, weights=fit.weights[:, :, columns])


def features_needed(fit: Fit, features: Features) -> Bools:
    """Those that it uses. Even a constant needs a column, if only to count the rows."""
    used = features_used(fit, features)
    used[list(_sources(fit.encoder, features)[0])] |= not used.any()
    return used


def _sources(encoder: Encoder, features: Features) -> list[tuple[int, ...]]:
    """For each encoded column, the features that it is made from."""
    prepared: list[tuple[int, ...]] = [(own,) for own in encoder.sources(features).tolist()]
    match encoder.basis:
        case None:
            return prepared
        case Polynomial() as basis:
            return basis.monomials() + prepared[len(features.numeric) :]
        case Rbf():
            return [tuple(range(features.count))] * encoder.width(features)
        case Seasonal():
            return [tuple({feature for (feature,) in prepared})] * encoder.width(features)
