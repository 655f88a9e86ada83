"""A selection's model, as its portable document."""

import numpy as np

from foldwise.model.document import Classes, ModelDocument, Residuals
from foldwise.model.members import Member
from foldwise.planning.plan import Plan
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice

_MOST_QUANTILES = 2001


def describe_model(plan: Plan, choice: Choice, evidence: Evidence) -> ModelDocument:
    data, model, classes = plan.data, choice.model, None
    if labels := data.target.labels:
        divisors = None if model.divisors is None else model.divisors.tolist()
        classes = Classes(labels=labels, threshold=model.threshold, divisors=divisors)
    return ModelDocument(
        format_version=2,
        task=data.target.task,
        target=data.target.name,
        numeric=data.numeric_inputs(choice.validation.sample),
        categorical=data.inputs.categorical,
        members=[Member.of(member) for member in model.members],
        classes=classes,
        residuals=None if classes else _residuals(evidence),
    )


def _residuals(evidence: Evidence) -> Residuals:
    residuals = np.sort((evidence.truth.targets - evidence.scores.values)[0, : len(evidence.rows)])
    ranks = np.linspace(0, len(residuals) - 1, min(len(residuals), _MOST_QUANTILES))
    quantiles = np.interp(ranks, np.arange(len(residuals)), residuals)
    return Residuals(count=len(residuals), quantiles=np.sort(quantiles).tolist())
