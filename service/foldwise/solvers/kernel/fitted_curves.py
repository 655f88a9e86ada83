"""Additive curves as further inputs of a kernel.

A kernel is smooth in its inputs. Given a feature's own fitted curve beside the feature, it can
follow that feature's thresholds, and rank a category's levels, when it models interactions.

The curves see every row's target. That is safe only while no two rows share their noise: otherwise
a curve would carry each group's own level into the folds that test that group.
"""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.curves import Curve, Curves
from foldwise.data.fit import Encoder
from foldwise.data.sample import Sample
from foldwise.data.shaping import ENOUGH_ROWS, KernelInputs
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.hat_matrix import SpectralPath

_LAMBDAS = np.logspace(-1, 3, 9)  # Times the mean weight.
_CLEAR = 10  # A curve's F statistic. Weaker ones would mostly bring the kernel their noise.


def with_fitted_curves(inputs: KernelInputs, ramps: Curves, sample: Sample) -> KernelInputs:
    """For one output. The additive fit's λ is chosen by generalised cross-validation."""
    some = sample.some(ENOUGH_ROWS)
    lambdas, design = _LAMBDAS * some.weights.mean(), Design(some, Encoder(ramps), intercept=True)
    spectrum = factorise(design, float(lambdas[0]))
    path = SpectralPath(spectrum)
    left = lambdas[:, None] / (spectrum.eigenvalues + lambdas[:, None])
    total = float(design.centred_targets(slice(None))[0] ** 2 @ some.weights)
    squares = total - (1 - left**2) @ spectrum.projections[0] ** 2
    errors = squares / np.maximum(1 - path.effective_df(lambdas) / len(some), 1e-3) ** 2
    weights = path.fit(lambdas[[errors.argmin()]]).weights[0, 0]

    features = np.array([ramp.feature for ramp in ramps.curves])
    sizes = np.bincount(features)
    owners = [np.flatnonzero(features == feature).tolist() for feature in np.flatnonzero(sizes > 1)]
    if not owners:
        return inputs
    curves = Curves([_summed([ramps.curves[j] for j in own], weights[own]) for own in owners])
    spreads = curves.apply(sample.features, some.rows).std(axis=0)
    noise = max(errors.min(), 1e-12 * total) / some.total_weight
    is_clear = len(some) * spreads**2 > _CLEAR * sizes[sizes > 1] * noise
    clear = [curves.curves[j].moved(0, 1 / spreads[j]) for j in np.flatnonzero(is_clear).tolist()]
    groups = np.append(inputs.groups, inputs.groups[-1] + 1 + np.arange(len(clear)))
    return KernelInputs(inputs.curves + Curves(clear), groups)


def _summed(parts: list[Curve], weights: Floats) -> Curve:
    knots = np.unique([knot for part in parts for knot in part.knots]).astype(float)
    values = weights @ [np.interp(knots, part.knots, part.values) for part in parts]
    if_missing = float(weights @ [part.if_missing for part in parts])
    return Curve(parts[0].feature, knots.tolist(), values.tolist(), if_missing)
