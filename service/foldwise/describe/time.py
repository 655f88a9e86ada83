"""Words for a forward estimate: how far ahead it reaches, and what it is compared with."""

import numpy as np

from foldwise.data.timeline import DAYS
from foldwise.errors import quoted
from foldwise.model.estimate import NaiveKind
from foldwise.planning.plan import Plan
from foldwise.planning.windows import orders_by_date, windows
from foldwise.wording import brief, counted

BASELINES: dict[NaiveKind, str] = {
    "constant": "a model that ignores the features",
    "last_value": "repeating the last value",
    "last_day": "repeating the last day",
    "last_week": "repeating the last week",
    "last_year": "repeating the last year",
}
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
    ends = [[np.fmax.reduce(own.times) for own in pair] for pair in windows(plan)]
    reach = float(np.median(np.diff(ends)))
    if not orders_by_date(plan):
        return f"later rows, up to {brief(reach)} ahead in {quoted(name)}"
    # The largest unit that is about exact, or that there are enough of to round.
    counts = {unit: reach / days for unit, days in _UNITS.items()}
    exact = (u for u, n in counts.items() if n > 0.9 and (abs(n - round(n)) < 0.07 or n > 9))
    unit = next(exact, "millisecond")
    return f"later rows, up to {counted(round(counts[unit]), unit)} ahead by {quoted(name)}"
