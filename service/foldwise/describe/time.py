"""Words for a forward estimate: how far ahead it reaches, and what it is compared with."""

import numpy as np

from foldwise.data.timeline import DAYS, instants_of
from foldwise.errors import quoted
from foldwise.model.estimate import NaiveKind
from foldwise.planning.names import words_in
from foldwise.planning.plan import Plan
from foldwise.planning.windows import orders_by_date, windows
from foldwise.wording import counted

BASELINES: dict[NaiveKind, str] = {
    "constant": "a model that ignores the features",
    "last_value": "repeating the last value",
    "last_day": "repeating the last day",
    "last_week": "repeating the last week",
    "last_year": "repeating the last year",
}
_LARGEST_COUNT = 100_000  # Past it, a column named for a unit holds codes, such as 202401.
_UNITS = {
    "year": DAYS["year"],
    "month": DAYS["year"] / 12,
    "week": 7,
    "day": 1,
    "hour": 1 / 24,
    "minute": 1 / 1440,
    "second": 1 / 86_400,
    "millisecond": 1 / 86_400_000,
}


def later_rows(plan: Plan) -> str:
    """With how far past its training rows a tested row lay, at most."""
    name = plan.splits.how.order_by or ""
    pairs = windows(plan)
    ends = np.array([[np.fmax.reduce(own.times) for own in pair] for pair in pairs])
    reach = float(np.median(np.diff(ends)))
    units = {word.removesuffix("s") for word in words_in(name)} & _UNITS.keys()
    if orders_by_date(plan):
        span = _duration(reach)
    elif len(units) == 1 and ends.max() < _LARGEST_COUNT:
        span = counted(reach, units.pop())
    else:
        instants = instants_of(np.concatenate([own.times for own in pairs[-1]]))
        span = counted(round(np.median(np.diff(instants.searchsorted(ends)))), "step")
    return f"later rows, up to {span} ahead by {quoted(name)}"


def _duration(days: float) -> str:
    """In the largest unit that is about exact, or that there are enough of to round."""
    counts = {unit: days / length for unit, length in _UNITS.items()}
    exact = (u for u, n in counts.items() if n > 0.9 and (abs(n - round(n)) < 0.07 or n > 9))
    unit = next(exact, "millisecond")
    return counted(round(counts[unit]), unit)
