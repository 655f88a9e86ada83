"""How much each component of a seasonal basis matters, by the marginal likelihood.

Ridge at λ = 1 is the posterior mean if each column is as high as its weight's prior deviation, in
deviations of the noise. MacKay's (1992) fixed point finds those heights, one for each component.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.linalg

from foldwise.data.arrays import Floats, Ints
from foldwise.data.components import Layout
from foldwise.data.holidays import standing_out
from foldwise.data.sample import Sample
from foldwise.data.timeline import Timeline, instants_of, spacing_of
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.hat_matrix import SpectralPath

_ROUNDS = 15
_FIRST_HEIGHT = 2.0
_INERTIA = 0.02  # In degrees of freedom. It keeps a component that the rows say nothing about.
_NEGLIGIBLE = 0.02  # Degrees of freedom. A component with fewer is dropped, to save time.
_FREAK = 5  # Standard deviations below the mean.
_MOST_SIGNAL = 1e9  # Of a column's sum of squares, so that an exact series can still be solved.


@dataclass(frozen=True)
class Decomposition:
    layout: Layout
    heights: Mapping[str, float]  # By component.
    half_life: float | None
    freaks: Mapping[int, float] = field(default_factory=dict)  # Rows, and factors on their weights.

    @classmethod
    def learn(
        cls, sample: Sample, timeline: Timeline, half_life: float | None, *, slopes: bool
    ) -> "Decomposition":
        found = cls._of(Layout.of(sample, timeline, slopes=slopes), sample, half_life)
        times = timeline.times(sample)
        is_daily = "year" in found.layout.cycles and spacing_of(instants_of(times)) <= 1
        if not is_daily or len(sample.targets) > 1:
            return found
        penalty = sample.weights.mean(keepdims=True)
        fit = SpectralPath(factorise(found.design(sample, True), penalty[0])).fit(penalty)
        residuals = (sample.targets - fit.predict(sample.features, sample.rows)[0])[0]
        if not (holidays := standing_out(times, residuals)):
            return found
        return cls._of(replace(found.layout, holidays=holidays), sample, half_life)

    @classmethod
    def learn_on_logs(
        cls, logs: Sample, timeline: Timeline, half_life: float | None, *, slopes: bool
    ) -> "Decomposition":
        """On logs, one day when nearly nothing happened would outweigh all the others.

        It is found before any fit, which would bend to meet it. If it recurs, it is no freak.
        """
        depths = (logs.target_means[0] - logs.targets[0]) / (logs.targets[0].std() or 1)
        deep = np.flatnonzero(depths > _FREAK)
        deep = deep if len(deep) <= 1 + len(logs) // 1000 else deep[:0]
        freaks = dict(zip(logs.rows[deep].tolist(), (depths[deep] ** -4).tolist(), strict=True))
        found = cls.learn(_lightened(logs, freaks), timeline, half_life, slopes=slopes)
        return replace(found, freaks=freaks)

    @classmethod
    def _of(cls, layout: Layout, sample: Sample, half_life: float | None) -> "Decomposition":
        made, recent = layout.components(sample), _discounted(sample, layout.timeline, half_life)
        names = [name for name, terms in made.terms.items() if terms]
        if not names:
            return cls(layout, {}, half_life)
        design = Design(recent, made.encoder(dict.fromkeys(names, 1.0)), intercept=True)
        unit = sample.weights.mean()
        gram = design.centred(design.gram())[1] / unit
        sizes = np.array([len(made.terms[name]) for name in names])
        # Among many features some fit by chance, so each must show more to earn its place.
        rivals = np.log([len(layout.others) if name in layout.others else 1 for name in names])
        groups, hurdles = np.arange(len(names)).repeat(sizes), 1 + rivals / (2 * np.sqrt(sizes))
        heights = likeliest_heights(gram, groups, hurdles, recent.total_weight / unit).tolist()
        return cls(layout, {n: h for n, h in zip(names, heights, strict=True) if h}, half_life)

    def design(self, sample: Sample, intercept: bool) -> Design:
        encoder = self.layout.components(sample).encoder(self.heights)
        recent = _discounted(_lightened(sample, self.freaks), self.layout.timeline, self.half_life)
        return Design(recent, encoder, intercept)

    @property
    def gloss(self) -> str:
        seasons = [c for c in self.layout.cycles if any(n.startswith(c) for n in self.heights)]
        trend = "a trend" if {"slope", "bends"} & self.heights.keys() else "a moving level"
        return f"{trend} and the seasons of the {' and '.join(seasons)}" if seasons else trend


def _discounted(sample: Sample, timeline: Timeline, half_life: float | None) -> Sample:
    """The same rows, each half as heavy for every `half_life` that it is older than the newest."""
    if half_life is None:
        return sample
    times, weights = timeline.times(sample), sample.observations.weights.copy()
    halvings = (np.fmax.reduce(times) - times) / half_life
    weights[sample.rows] *= 0.5 ** np.fmin(halvings, 30)
    return Sample(replace(sample.observations, weights=weights), sample.rows)


def _lightened(sample: Sample, factors: Mapping[int, float]) -> Sample:
    if not factors:
        return sample
    weights = sample.observations.weights.copy()
    weights[list(factors)] *= list(factors.values())
    return Sample(replace(sample.observations, weights=weights), sample.rows)


def likeliest_heights(gram: Floats, groups: Ints, hurdles: Floats, rows: float) -> Floats:
    """`gram` is of the centred [X, Y], and `groups` gives each column of X its component.

    A component pays its hurdle for each degree of freedom: 1 gives the plain likelihood.
    """
    width, count = len(groups), int(groups.max()) + 1
    total = float(gram.diagonal()[width:].sum())
    if not total > 0:
        return np.zeros(count)
    most = _MOST_SIGNAL / np.bincount(groups, gram.diagonal()[:width]).clip(1e-9)
    variances = np.minimum(_FIRST_HEIGHT**2, most)
    for step in range(_ROUNDS):
        if not len(kept := np.flatnonzero(variances[groups])):
            break
        heights = np.sqrt(variances[groups[kept]])
        precision = gram[np.ix_(kept, kept)] * heights * heights[:, None] + np.eye(len(kept))
        root = scipy.linalg.lapack.dtrtri(np.linalg.cholesky(precision), lower=1)[0]
        whitened = root @ (gram[kept, width:] * heights[:, None])
        noise = max(total - (whitened**2).sum(), 1e-12 * total) / max(rows - 1, 1)
        squares = ((root.T @ whitened) ** 2).sum(axis=1) / noise
        freedom = np.bincount(groups[kept], 1 - (root**2).sum(axis=0), count).clip(0)
        earned = np.bincount(groups[kept], squares, count) / hurdles
        ratios = (earned + _INERTIA) / (freedom + _INERTIA)
        variances = np.minimum(variances * ratios, most)
        variances[(freedom < _NEGLIGIBLE) & (ratios <= 1) & (step > 2)] = 0
    return np.asarray(np.sqrt(variances))
