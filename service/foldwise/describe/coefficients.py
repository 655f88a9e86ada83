"""A linear fit as a formula in the caller's own units."""

from collections import Counter, defaultdict

import numpy as np
from scipy.sparse import csr_array

from foldwise.data.arrays import Floats, Ints
from foldwise.data.fit import Fit
from foldwise.data.polynomial import Polynomial
from foldwise.data.preparation import Preparation
from foldwise.data.table import Label, level_key
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_response import Coefficients


def coefficients(fit: Fit, data: ModellingData) -> list[list[Coefficients] | None]:
    """For each λ, one formula an output; None where it is not finite."""
    basis, preparation = fit.encoder.basis, fit.encoder.preparation
    assert isinstance(preparation, Preparation) and isinstance(basis, Polynomial | None)
    names, order = terms(basis, data)
    values = fit.weights.copy()
    if basis is None:
        numbers = values[:, :, : len(preparation.factor)]
        numbers *= preparation.factor
        intercepts = fit.intercepts - numbers @ preparation.centre
    else:
        intercepts = fit.intercepts + _expand(values, basis, preparation)

    labels: list[Label | None] = [*data.target.output_labels] or [None]
    finite = np.isfinite(values).all(axis=(1, 2)) & np.isfinite(intercepts).all(axis=1)

    def formula(step: int, output: int) -> Coefficients:
        pairs = zip(names, values[step, output, order].tolist(), strict=True)
        named = [{"name": name, "value": value} for name, value in pairs]
        fields = {"label": labels[output], "intercept": intercepts[step, output], "terms": named}
        return Coefficients.model_validate(fields)

    return [
        [formula(step, output) for output in range(len(labels))] if sound else None
        for step, sound in enumerate(np.ravel(finite))
    ]


def terms(basis: Polynomial | None, data: ModellingData) -> tuple[list[str], Ints]:
    """Names in the table's column order, products last; and where each is among the weights."""
    positions, numeric = data.table.positions, [column.name for column in data.inputs.numeric]
    names, places = numeric.copy(), [positions[name] for name in numeric]
    for monomial in basis.monomials()[len(numeric) :] if basis else ():
        powers = Counter(monomial).items()
        names.append("*".join(numeric[j] + (f"^{power}" * (power > 1)) for j, power in powers))
        places.append(len(positions))
    for column in data.inputs.categorical:
        names += [f"{column.name}={level_name(level)}" for level in column.levels]
        places += [positions[column.name]] * len(column.levels)
    order = np.argsort(places, kind="stable")
    return [names[index] for index in order.tolist()], order


def level_name(level: Label | None) -> str:
    return "(missing)" if level is None else level_key(level, as_written=True)


def _expand(values: Floats, basis: Polynomial, preparation: Preparation) -> Floats:
    """Multiply out each monomial of (x − centre) × factor, in place. Returns the constants."""
    monomials = [(), *basis.monomials()]
    index = {monomial: place for place, monomial in enumerate(monomials)}
    sources, targets = [], []
    amounts: list[float] = []
    for source, monomial in enumerate(monomials[1:]):
        expansion: dict[tuple[int, ...], float] = {(): 1.0}
        for column in monomial:
            factor, centre = preparation.factor[column], preparation.centre[column]
            product: defaultdict[tuple[int, ...], float] = defaultdict(float)
            for term, amount in expansion.items():
                product[(*term, column)] += amount * factor
                product[term] -= amount * factor * centre
            expansion = product
        sources += [source] * len(expansion)
        targets += [index[term] for term in expansion]
        amounts += expansion.values()
    count = len(monomials) - 1
    change = csr_array((amounts, (targets, sources)), shape=(count + 1, count))
    lambdas, outputs = values.shape[:2]
    flat = values[:, :, :count].reshape(lambdas * outputs, count)
    expanded: Floats = (change @ flat.T).T.reshape(lambdas, outputs, count + 1)
    values[:, :, :count] = expanded[:, :, 1:]
    return expanded[:, :, 0]
