"""Whether an input's values in new rows are spread as they were in training.

Each input is a table of counts, training and new by bin. It is tested for a bin whose share has
changed, for a shift (Wilcoxon's test) and for a change of spread (Mood's), and the level is shared
among all tests and inputs. benchmarks/drift.py measures the power and the false alarms.
"""

import math

import numpy as np
from scipy.special import log_ndtr, rel_entr

from foldwise.data.arrays import Bools, Floats

_LEVEL = 0.03  # At most this share of unchanged tables has any input named.
_SMALL_EFFECT = 0.2  # Cohen's h, as from 50% to 60% or from none to 1%.
_FEW_ROWS = 8  # With fewer on either side, the normal curve does not fit the rank tests.
_TESTS = 3


def surprise(counts: Floats, ordered: int = 0) -> float:
    """−log of the p-value, from 2 × bins. The first `ordered` bins ascend."""
    usual = counts[0].argmax()
    (rest := counts.copy())[:, usual] = 0
    if 2 * counts[0, usual] <= counts[0].sum() or not rest.sum(axis=1).all():
        return _surprise(counts, ordered)
    # In a column that is mostly 0, say, the other values are also compared by themselves.
    return max(_surprise(counts, ordered), _surprise(rest, ordered)) - math.log(2)


def _surprise(counts: Floats, ordered: int) -> float:
    held = counts[:, counts.sum(axis=0) > 0]
    totals = counts.sum(axis=1)
    # Chernoff's bound, which unlike χ² holds for a bin of two or three rows.
    found = [float(likelihood_ratio(held, totals).max()) - math.log(2 * held.shape[1])]
    numbers = counts[:, :ordered]
    pooled = numbers.sum(axis=0)
    if numbers.sum(axis=1).min() >= _FEW_ROWS and pooled.max() <= pooled.sum() / 2:
        ranks = (pooled.cumsum() - pooled / 2) / pooled.sum()
        found += [_score_test(numbers, scores) for scores in (ranks, (ranks - 0.5) ** 2)]
    return max(found) - math.log(_TESTS)


def is_clear(surprise: float, inputs: int) -> bool:
    return surprise > -math.log(_LEVEL / inputs)


def likelihood_ratio(inside: Floats, totals: Floats) -> Floats:
    """Its log, for each set of bins: that the two sides' shares in it differ."""
    shares, pooled = inside / totals[:, None], inside.sum(axis=0) / totals.sum()
    rest = rel_entr((1 - shares).clip(0), (1 - pooled).clip(1e-15))
    return np.asarray(totals @ (rel_entr(shares, pooled) + rest))


def matters(before: Floats, now: Floats) -> Bools:
    """Whether each change of a share is more than small. Enough rows would show any change."""
    angles = 2 * np.arcsin(np.sqrt(np.clip([before, now], 0, 1)))
    return np.asarray(abs(angles[0] - angles[1]) >= _SMALL_EFFECT)


def _score_test(counts: Floats, scores: Floats) -> float:
    pooled, (before, now) = counts.sum(axis=0), counts.sum(axis=1)
    centred = scores - pooled @ scores / (total := before + now)
    variance = before * now / total / (total - 1) * (pooled @ centred**2)
    if variance < 1e-12:
        return 0
    return float(-log_ndtr(-abs(counts[1] @ centred) / math.sqrt(variance)) - math.log(2))
