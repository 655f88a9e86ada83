"""Days that stand out every year, whether by their date or as, say, November's fourth Thursday."""

from collections.abc import Sequence

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.timeline import FURTHEST_DAY, first_days

# A month, from 1; its first and last possible day; and a weekday from Monday = 0, or None for any.
Holiday = tuple[int, int, int, int | None]

_MOST = 24
_CLEAR = 4.5  # Standard errors, since some three thousand rules compete.
_LEAST_YEARS = 2


def calendar_of(days: Floats) -> tuple[Ints, Ints, Ints]:
    """Each one's month, day of the month and weekday."""
    whole = np.floor(days.clip(-FURTHEST_DAY, FURTHEST_DAY)).astype(np.int64)
    months = whole.astype("M8[D]").astype("M8[M]").astype(np.int64)
    return months % 12 + 1, whole - first_days(months).astype(np.int64) + 1, (whole + 3) % 7


def marks(days: Floats, holidays: Sequence[Holiday]) -> Floats:
    """holidays × days: 1 where it falls."""
    month, day, weekday = calendar_of(days)
    return np.array(
        [
            (month == own) & (first <= day) & (day <= last) & (wanted is None or weekday == wanted)
            for own, first, last, wanted in holidays
        ],
        float,
    )


def standing_out(times: Floats, residuals: Floats) -> list[Holiday]:
    """Greedily, the rules whose days miss the same way even without their most striking year."""
    is_dated = ~np.isnan(times)
    days, at = np.unique(np.floor(times[is_dated]), return_inverse=True)
    misses = np.bincount(at, residuals[is_dated]) / np.bincount(at)
    if not (spread := 1.48 * np.median(abs(misses))) > 0:
        return []
    rules, members = _rules(days)
    found: list[Holiday] = []
    counts = np.bincount(members[0], minlength=len(rules))
    while len(found) < _MOST:
        own = misses[members[1]]
        sums = np.bincount(members[0], own, len(rules))
        largest = np.zeros(len(rules))
        np.maximum.at(largest, members[0], own * np.sign(sums[members[0]]))
        scores = (abs(sums) - largest) / np.sqrt((counts - 1).clip(1)) * (counts >= _LEAST_YEARS)
        if not scores[best := int(scores.argmax())] > _CLEAR * spread:
            break
        found.append(rules[best])
        misses[members[1, members[0] == best]] = 0
    return found


def _rules(days: Floats) -> tuple[list[Holiday], Ints]:
    """Every date, and every weekday within any seven days of a month; and (rule, day) pairs."""
    month, day, weekday = calendar_of(days)
    firsts = np.vstack((day, day - np.arange(7)[:, None]))
    weekdays = np.vstack((np.full(len(days), 7), np.tile(weekday, (7, 1))))
    way, at = np.nonzero((firsts >= 1) & ((weekdays == 7) | (firsts <= 25)))
    codes = (month[at] * 32 + firsts[way, at]) * 8 + weekdays[way, at]
    distinct, ids = np.unique(codes, return_inverse=True)
    parts = zip(*(own.tolist() for own in np.unravel_index(distinct, (13, 32, 8))), strict=True)
    rules = [(m, d, d, None) if w == 7 else (m, d, d + 6, w) for m, d, w in parts]
    return rules, np.array([ids, at])
