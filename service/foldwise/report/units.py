"""Scores in the units of the summary, which gives a mean squared error by its root."""

import math
from typing import TypeVar

from foldwise.schemas.selection_response import Candidate, Finalist, Importance, SelectionResponse

Scored = TypeVar("Scored", bound=Candidate)


def rooted(response: SelectionResponse) -> SelectionResponse:
    """As if its metric had been `rmse`, where it was `mse`. Every verdict stays the same."""
    if response.spec.metric != "mse":
        return response
    winner, mse = response.selected.score or 0, response.estimate.metrics["mse"].value or 0
    lists = ("members", "finalists", "candidates")
    return response.model_copy(
        update={key: [_candidate(own, winner) for own in getattr(response, key)] for key in lists}
        | {
            "selected": _candidate(response.selected, winner),
            "importance": [_importance(own, mse) for own in response.importance or ()],
            "spec": response.spec.model_copy(update={"metric": "rmse"}),
        }
    )


def _candidate(candidate: Scored, winner: float) -> Scored:
    if candidate.score is None:
        return candidate
    root = math.sqrt(candidate.score)
    # √a − √b is (a − b) / (√a + √b), so a gap and its error shrink by the same factor.
    divisors = {"standard_error": 2 * root}
    if isinstance(candidate, Finalist):
        gap = root + math.sqrt(winner)
        divisors |= {"difference": gap, "difference_standard_error": gap}
    squared = vars(candidate)
    errors = {key: squared[key] / by for key, by in divisors.items() if squared[key] and by}
    return candidate.model_copy(update={"score": root, **errors})


def _importance(own: Importance, mse: float) -> Importance:
    value, low, high = (
        None if rise is None else math.sqrt(max(mse + rise, 0)) - math.sqrt(mse)
        for rise in (own["value"], own["low"], own["high"])
    )
    return {"name": own["name"], "value": value, "low": low, "high": high}
