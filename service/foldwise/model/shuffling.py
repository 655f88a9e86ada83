"""A model's scores with one feature at a time taken from other rows.

Little changes with one feature: a few terms of a sum, and a few of each distance to a centre.
"""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.compiled import compiled
from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.fit import Fit, undo_log
from foldwise.data.kernels import LOWEST_EXPONENT, Rbf
from foldwise.data.patches import ROWS_AT_ONCE
from foldwise.data.sample import Features
from foldwise.model.fitted import Model, Scores

# Seconds of one core, from profiles of benchmarks/importance.py.
_A_TERM, _A_DISTANCE, _A_KERNEL, _A_COPY = 2e-9, 3e-10, 4e-9, 1.5e-8


@dataclass(frozen=True)
class Swap:
    """Each of `columns` in turn takes its cell from each row's donor."""

    features: Features
    rows: Ints
    donors: Ints
    columns: Ints  # Counting the numeric features, then the categorical.

    def spelled_out(self, part: slice = slice(None)) -> tuple[Features, Ints]:
        """Every such row, column by column; or some of them."""
        features, count = self.features, len(self.features.numeric)
        every = range(len(self.columns) * len(self.rows))[part]
        places, at = np.divmod(np.arange(every.start, every.stop), len(self.rows))
        rows, donors, columns = self.rows[at], self.donors[at], self.columns[places]
        cells = np.empty((len(rows), features.count))
        cells[:, :count] = features.values[np.ix_(rows, features.numeric)]
        cells[:, count:] = features.codes[rows]
        numbers, levels = np.flatnonzero(columns < count), np.flatnonzero(columns >= count)
        given = features.values[donors[numbers], features.numeric[columns[numbers]]]
        cells[numbers, columns[numbers]] = given
        cells[levels, columns[levels]] = features.codes[donors[levels], columns[levels] - count]
        codes = np.ascontiguousarray(cells[:, count:], np.int64)
        spelled = Features(cells, np.arange(count), codes, features.level_counts)
        return spelled, np.arange(len(cells))


def swapped_scores(model: Model, swap: Swap) -> Scores:
    """What `model.scores` gives for `swap.spelled_out()`, as columns × outputs × rows."""
    return model.combine([_swapped(member.fit, swap) for member in model.members])


def swap_seconds(model: Model, features: Features) -> tuple[float, float]:
    """Roughly: for each row, and for each column of each row."""
    a_row = a_cell = 0.0
    for fit in (member.fit for member in model.members):
        basis, prepared = fit.encoder.basis, fit.encoder.preparation.width(features)
        outputs, width = fit.weights.shape[1:]
        a_row += prepared * (3 + outputs) * _A_TERM
        if isinstance(basis, Rbf):
            a_row += basis.centres.size * _A_DISTANCE
            a_cell += len(basis.centres) * (_A_KERNEL + outputs * _A_DISTANCE)
        elif basis:
            a_cell += width * _A_COPY
        if fit.patches:
            centres = max(map(len, fit.patches.centres))
            a_cell += centres * (len(fit.patches.curves) * _A_DISTANCE + _A_KERNEL)
            a_cell += (features.count + len(fit.patches.curves)) * _A_COPY
    return a_row, a_cell


def _swapped(fit: Fit, swap: Swap) -> Floats:
    basis, preparation, features = fit.encoder.basis, fit.encoder.preparation, swap.features
    weights, shape = fit.weights[0], (len(swap.columns), len(swap.rows))
    if not isinstance(basis, Rbf | None):
        parts = blocks(len(swap.columns), len(swap.rows) * features.count)
        some = (replace(swap, columns=swap.columns[part]).spelled_out() for part in parts)
        return _by_column(np.concatenate([fit.predict(*own) for own in some], axis=2), shape)
    own, given = (preparation.apply(features, rows) for rows in (swap.rows, swap.donors))
    places = np.full(features.count, -1)
    places[swap.columns] = np.arange(len(swap.columns))
    places = places[fit.encoder.sources(features)]

    centres, inputs = basis.centres.shape if basis else (0, 0)
    linear = np.ascontiguousarray(weights[:, centres:])
    scores = _sums(own, given, places, inputs, linear, len(swap.columns))
    scores += fit.intercepts[0][:, None]
    if basis:
        by_column, (squared, scale) = np.ascontiguousarray(basis.centres.T), basis.scaling
        for part in blocks(len(own), len(swap.columns) * centres):
            exponents = np.empty((part.stop - part.start, len(swap.columns), centres))
            _distances(own[part], given[part], places, by_column, squared, scale, exponents)
            alike = basis.from_exponents(exponents.reshape(-1, centres))[0]
            products = (alike @ weights[:, :centres].T).reshape(*exponents.shape[:2], -1)
            scores[:, :, part] += products.transpose(1, 2, 0)
    if fit.patches:
        detail = np.zeros((1, len(weights), shape[0] * shape[1]))
        for top in range(0, detail.shape[2], ROWS_AT_ONCE):
            part = slice(top, top + ROWS_AT_ONCE)
            fit.patches.add_to(detail[:, :, part], *swap.spelled_out(part))
        scores += _by_column(detail, shape)
    return undo_log(scores, fit.log_ceiling)


def _by_column(scores: Floats, shape: tuple[int, int]) -> Floats:
    return np.ascontiguousarray(scores.reshape(-1, *shape).swapaxes(0, 1))


@compiled
def _sums(
    own: Floats, given: Floats, places: Ints, first: int, weights: Floats, count: int
) -> Floats:
    """Of the prepared columns from `first` on. `places` says in which result each is swapped."""
    sums, changes = np.empty((count, len(weights), len(own))), np.empty(count)
    for row, output in np.ndindex(len(own), len(weights)):
        total, changes[:] = 0.0, 0.0
        for column in range(first, len(places)):
            weight = weights[output, column - first]
            total += weight * own[row, column]
            if places[column] >= 0:
                changes[places[column]] += weight * (given[row, column] - own[row, column])
        for place in range(count):
            sums[place, output, row] = total + changes[place]
    return sums


@compiled
def _distances(
    own: Floats,
    given: Floats,
    places: Ints,
    by_column: Floats,
    squared: bool,
    scale: float,
    out: Floats,
) -> None:
    """Fills rows × swapped columns × centres with the kernel's exponents."""
    whole = np.empty(by_column.shape[1])
    for row in range(len(own)):
        whole[:], out[row] = 0.0, 0.0
        for column in range(len(by_column)):
            old, new, centres = own[row, column], given[row, column], by_column[column]
            for j in range(len(whole)):
                gap = abs(old - centres[j])
                whole[j] += gap * gap if squared else gap
            if places[column] >= 0 and old != new:
                line = out[row, places[column]]
                for j in range(len(whole)):
                    before, after = abs(old - centres[j]), abs(new - centres[j])
                    line[j] += (after - before) * (after + before if squared else 1.0)
        for place in range(out.shape[1]):
            line = out[row, place]
            for j in range(len(whole)):
                line[j] = max(min((line[j] + whole[j]) * scale, 0.0), LOWEST_EXPONENT)
