"""What each column is worth to the model, as responses show it."""

import numpy as np

from foldwise.describe.document import needed_features
from foldwise.finite import finite_list
from foldwise.planning.plan import Plan
from foldwise.schemas.selection_response import Importance
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.importance import importances


def describe_importance(plan: Plan, choice: Choice, evidence: Evidence) -> list[Importance] | None:
    if not evidence.folds:
        return None
    criterion, names = plan.procedure.criterion, plan.data.inputs.names
    # Whoever skips the assessment is in a hurry.
    seconds = plan.cost.nominal_seconds / (2 if plan.splits.assessment.method == "none" else 1)
    values, margins = importances(evidence.folds, criterion, seconds, plan.spec.seed)
    dropped = ~needed_features(choice)  # Whatever some outer fold's model made of them.
    values[dropped] = margins[dropped] = 0
    order = np.argsort(-values, stable=True)
    figures = (
        finite_list(own[order] + 0.0) for own in (values, values - margins, values + margins)
    )
    return [
        {"name": names[at], "value": value, "low": low, "high": high}
        for at, value, low, high in zip(order.tolist(), *figures, strict=True)
    ]
