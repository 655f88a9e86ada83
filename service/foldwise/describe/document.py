"""A selection's model, as its portable document."""

from dataclasses import replace
from itertools import compress

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.data.pruning import features_needed, pruned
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
    sample, needed = choice.validation.sample, _needed(choice)
    members = [replace(own, fit=pruned(own.fit, sample.features, needed)) for own in model.members]
    return ModelDocument(
        format_version=2,
        task=data.target.task,
        target=data.target.name,
        numeric=list(compress(data.numeric_inputs(sample), needed)),
        categorical=list(compress(data.inputs.categorical, needed[len(data.inputs.numeric) :])),
        members=[Member.of(member) for member in members],
        classes=classes,
        residuals=None if classes else _residuals(evidence),
    )


def _needed(choice: Choice) -> Bools:
    """Every feature, unless each member can drop some."""
    features = choice.validation.sample.features
    if all(part.candidate.estimator.drops_columns for part in choice.blend.parts):
        needs = [features_needed(member.fit, features) for member in choice.model.members]
        return np.asarray(np.any(needs, axis=0))
    return np.ones(len(features.numeric) + len(features.level_counts), dtype=bool)


def _residuals(evidence: Evidence) -> Residuals:
    residuals = np.sort((evidence.truth.targets - evidence.scores.values)[0, : len(evidence.rows)])
    ranks = np.linspace(0, len(residuals) - 1, min(len(residuals), _MOST_QUANTILES))
    quantiles = np.interp(ranks, np.arange(len(residuals)), residuals)
    return Residuals(count=len(residuals), quantiles=np.sort(quantiles).tolist())
