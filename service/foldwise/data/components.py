"""The columns of a structural time series: trend, seasons, other features, and each series' own.

Columns come in components, and those of one component are equally likely to matter. Whatever is
placed in time is placed by the rows at hand, so a split's columns end where its training does.
benchmarks/dated.py is the evidence for the numbers here.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.curves import Curve, Curves
from foldwise.data.fit import Encoder
from foldwise.data.holidays import Holiday
from foldwise.data.sample import Sample
from foldwise.data.seasons import Seasonal, Wave
from foldwise.data.shaping import kernel_inputs, ramps
from foldwise.data.timeline import DAYS, Cycle, Timeline, cycles_in, instants_of, spacing_of

Factor = tuple[int, int]  # Its sort, in the order that the basis has them, and its index.
Term = tuple[Factor, ...]

_CURVE, _WAVE, _HOLIDAY = range(3)

_ALL_DAYS = 2.0**22
_STEPS, _BENDS, _DRIFTS = 24, 10, 7
_HARMONICS: dict[Cycle, int] = {"day": 12, "week": 35, "year": 20}
_DRIFTING_WAVES = 12
_SERIES_COLUMNS = 400
_MOST_LEVELS, _MOST_FLAGS = 200, 6
# In lengths of the history.
_FUTURE = np.array([0.005, 0.015, 0.03, 0.06, 0.12, 0.25, 0.5, 1, 2])
_DAMPING = 0.25
_SWING = 0.06


@dataclass(frozen=True)
class Layout:
    """What a search settles for all of its fits."""

    timeline: Timeline
    span: float  # Of the search's rows. Heights hold whatever a split's own span is.
    cycles: Sequence[Cycle]
    slopes: bool
    others: Mapping[str, Sequence[Curve]]  # Components of the other features.
    holidays: Sequence[Holiday] = ()

    @classmethod
    def of(cls, sample: Sample, timeline: Timeline, *, slopes: bool) -> "Layout":
        instants = instants_of(timeline.times(sample))
        cycles = cycles_in(instants, turns=1.5) if timeline.is_date else []
        others: dict[str, list[Curve]] = {}
        lines = kernel_inputs(sample, ranked=False).curves.curves
        numeric = len(sample.features.numeric)
        for curve in [own for own in lines if own.feature < numeric and len(own.knots) > 1]:
            others[f"line {curve.feature}"] = [curve]
        for curve in ramps(sample, 0, _MOST_LEVELS).curves:
            others.setdefault(f"curve {curve.feature}", []).append(curve)
        others = {name: own for name, own in others.items() if own[0].feature != timeline.feature}
        span = float(np.ptp(instants)) if len(instants) > 1 else 1.0
        return cls(timeline, span, cycles, slopes, others)

    def components(self, sample: Sample) -> "Components":
        instants = instants_of(self.timeline.times(sample))
        instants = instants if len(instants) else np.zeros(1)
        ends, middle = (-_ALL_DAYS, _ALL_DAYS), float(instants[len(instants) // 2])
        made = Components([Curve(self.timeline.feature, ends, ends, middle)], self.holidays)
        terms, trend = made.terms, _Trend(self.timeline.feature, instants, self.span)

        terms["steps"] = made.factors(trend.steps(_STEPS))
        terms["swings"] = made.factors(trend.steps(_STEPS, fading=_SWING))
        if self.slopes:
            slope, *bends = made.factors(trend.bends())
            terms["slope"], terms["bends"] = [slope], bends
        drifts, leading = made.factors(trend.steps(_DRIFTS)), list[Term]()
        for cycle in [own for own in cycles_in(instants, turns=1) if own in self.cycles]:
            waves = made.seasons(cycle, _harmonics(cycle, spacing_of(instants), self.cycles))
            terms[f"{cycle} drift"] = _products(drifts, waves[:_DRIFTING_WAVES])
            leading += waves[:6]
        terms["holidays"] = [((_HOLIDAY, at),) for at in range(len(self.holidays))]
        # A holiday changes less where it falls on a weekend, and at night.
        days = [terms.get(f"{cycle} 1", []) for cycle in ("week", "day")]
        terms["holiday shapes"] = _products(terms["holidays"], days[0] + days[1])
        for name, curves in self.others.items():
            terms[name] = made.factors(curves)
        # A yes-or-no, such as a working day, may change the shape of the day.
        flags = [name for name in self.others if name.startswith("curve") and len(terms[name]) == 1]
        hours = [term for octave in (1, 2, 3) for term in terms.get(f"day {octave}", [])]
        for name in flags[:_MOST_FLAGS]:
            terms[f"{name} by hour"] = _products(terms[name], hours)

        series = made.series(self.timeline, sample)
        room = _SERIES_COLUMNS // max(len(series), 1)
        steps = made.factors(trend.steps(min(room // 2, 8))) if series and room > 1 else []
        terms["series"] = series
        terms["series steps"] = _products(series, steps)
        terms["series seasons"] = _products(series, leading[: (room - len(steps)) // 2 * 2])
        terms["series slope"] = _products(series, terms.get("slope", []) if room > 3 else [])
        return made


@dataclass(frozen=True)
class Components:
    curves: list[Curve]
    holidays: Sequence[Holiday]
    waves: list[Wave] = field(default_factory=list)
    terms: dict[str, list[Term]] = field(default_factory=dict)

    def factors(self, curves: Sequence[Curve]) -> list[Term]:
        self.curves.extend(curves)
        return [((_CURVE, at),) for at in range(len(self.curves) - len(curves), len(self.curves))]

    def seasons(self, cycle: Cycle, harmonics: Sequence[int]) -> list[Term]:
        """Each octave is a component, so that a smooth season can do without the high ones."""
        made: list[Term] = []
        for harmonic in harmonics:
            pair: list[Term] = [((_WAVE, 2 * len(self.waves) + side),) for side in (0, 1)]
            self.waves.append((cycle, harmonic))
            self.terms.setdefault(f"{cycle} {harmonic.bit_length()}", []).extend(pair)
            made += pair
        return made

    def series(self, timeline: Timeline, sample: Sample) -> list[Term]:
        """A term that is 1 in the rows of each series."""
        if not timeline.series:
            return []
        keys = timeline.keys(sample)
        keys = np.unique(keys[~np.isnan(keys).any(axis=1)], axis=0)
        if len(keys) > 2 * _SERIES_COLUMNS:
            return []
        marks = [
            {
                key: self.factors([Curve(feature, (key - 1, key, key + 1), (0, 1, 0), 0)])[0][0]
                for key in np.unique(column).tolist()
            }
            for feature, column in zip(timeline.series, keys.T, strict=True)
        ]
        return [tuple(map(dict.__getitem__, marks, key)) for key in keys.tolist()]

    def encoder(self, heights: Mapping[str, float]) -> Encoder:
        """For the components that have a height, in its order, and with only their factors."""
        kept = [(t, height) for name, height in heights.items() for t in self.terms.get(name, ())]
        terms, sizes = zip(*kept or [(((_CURVE, 0),), 0.0)], strict=True)
        used = {factor for term in terms for factor in term}
        used |= {(_CURVE, 0), *((sort, at ^ 1) for sort, at in used if sort == _WAVE)}
        order = sorted(used)
        places, depth = {factor: at for at, factor in enumerate(order)}, max(map(len, terms))
        matrix = [[places[factor] for factor in term] + [0] * (depth - len(term)) for term in terms]
        curves = [self.curves[at] for sort, at in order if sort == _CURVE]
        waves = [self.waves[at // 2] for sort, at in order if sort == _WAVE and at % 2]
        holidays = [self.holidays[at] for sort, at in order if sort == _HOLIDAY]
        return Encoder(Curves(curves), Seasonal(waves, np.array(matrix), np.array(sizes), holidays))


@dataclass(frozen=True)
class _Trend:
    feature: int
    instants: Floats
    span: float

    def steps(self, count: int, fading: float | None = None) -> list[Curve]:
        """A random walk: each is as high as the root of its length. Or one that fades back."""
        curves = []
        for start, end in pairwise(self._knots(count).tolist()):
            height = ((end - start) / self.span) ** 0.5
            knots, values = [start, end], [-height, 0.0]
            if fading:
                ages = 0.25, 0.6, 1.2, 2.2, 4
                knots += [end + fading * self.span * age for age in ages]
                values = [0, *(height * share for share in (1, 0.78, 0.55, 0.3, 0.11, 0))]
            curves.append(Curve(self.feature, knots, values, values[0] / 2))
        return curves

    def bends(self) -> list[Curve]:
        """A slope, and then a random walk in it. Past the last row, every slope dies away."""
        knots, last = self._knots(_BENDS, crowding=1.3), self.instants[-1]
        future = (last + self.span * _FUTURE).tolist()
        rises = -_DAMPING * np.expm1(-_FUTURE / _DAMPING)
        heights = [1.0, *np.sqrt(np.diff(knots)[:-1] / self.span).tolist()]
        curves = []
        for start, height in zip(knots[:-1].tolist(), heights, strict=False):
            values = height * np.concatenate(([(start - last) / self.span, 0], rises))
            curves.append(
                Curve(self.feature, [start, last, *future], values.tolist(), values[0] / 2)
            )
        return curves or [Curve(self.feature, (0,), (0,), 0)]

    def _knots(self, count: int, crowding: float = 2) -> Floats:
        """Closer together towards the end, which is what a forecast starts from."""
        ages = np.linspace(0, 1, count + 1) ** crowding * (len(self.instants) - 1)
        return np.unique(self.instants[-1 - ages.round().astype(int)])


def _harmonics(cycle: Cycle, spacing: float, cycles: Sequence[Cycle]) -> list[int]:
    """As many as the spacing resolves. Every seventh of a week's is one of the day's."""
    count = min(round(DAYS[cycle] / spacing) // 2, _HARMONICS[cycle])
    return [k for k in range(1, count + 1) if k % 7 or cycle != "week" or "day" not in cycles]


def _products(first: Sequence[Term], second: Sequence[Term]) -> list[Term]:
    return [a + b for a, b in product(first, second)]
