"""The past and the future of each fold behind a forward estimate, and their naive forecasts."""

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.timeline import cycles_in, instants_of
from foldwise.model.estimate import NaiveKind
from foldwise.planning.plan import Plan
from foldwise.selection.naive import SEASON_AGO, Dated, naive_forecasts


def windows(plan: Plan) -> list[tuple[Dated, Dated]]:
    """In the order of the evidence's folds. None at all unless its rows have times."""
    name, test = plan.splits.how.order_by, plan.splits.test
    if name is None or (test and test.times is None):
        return []
    validation, times = plan.splits.outer or plan.splits.validation, plan.data.table.numbers(name)
    sample, splits = validation.sample, validation.splits
    if test and test.times is not None:
        return [(Dated(sample, times[sample.rows]), Dated(test.sample, test.times))]
    pairs = [
        (splits.training(sample, at), sample.take(splits.tests[at])) for at in range(len(splits))
    ]
    return [(Dated(a, times[a.rows]), Dated(b, times[b.rows])) for a, b in pairs]


def orders_by_date(plan: Plan) -> bool:
    return plan.data.table.column(plan.splits.how.order_by or "", "").kind == "date"


def forecasts_to_beat(plan: Plan) -> dict[NaiveKind, Floats]:
    """For each slot of a regression's evidence."""
    if plan.data.target.labels or not (pairs := windows(plan)):
        return {}
    cycles = cycles_in(instants_of(pairs[-1][0].times), turns=1) if orders_by_date(plan) else []
    found = np.hstack([naive_forecasts(*pair, plan.data.timeline, cycles) for pair in pairs])
    kinds: list[NaiveKind] = ["last_value", *(SEASON_AGO[cycle] for cycle in cycles)]
    return dict(zip(kinds, found, strict=True))
