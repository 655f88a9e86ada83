"""A selection's model, as its portable document."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.data.pruning import features_needed, pruned
from foldwise.describe.histograms import with_histograms
from foldwise.model.document import BrokenLine, Classes, ModelDocument, Residuals
from foldwise.model.estimate import Estimate
from foldwise.model.members import Member
from foldwise.planning.plan import Plan
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.intervals import learn_drifting_misses, learn_misses

_ABOUT_THE_REPLY = {"include", "save_model"}


def describe_model(
    plan: Plan, choice: Choice, evidence: Evidence, estimate: Estimate
) -> ModelDocument:
    data, model, classes = plan.data, choice.model, None
    if labels := data.target.labels:
        divisors = None if model.divisors is None else model.divisors.tolist()
        assert model.link
        logits = BrokenLine.of(model.link.knots, model.link.logits)
        classes = Classes(
            labels=labels, threshold=model.threshold, divisors=divisors, logits=logits
        )
    sample, needed = choice.validation.sample, needed_features(choice)
    members = [replace(own, fit=pruned(own.fit, sample.features, needed)) for own in model.members]
    numeric, categorical = with_histograms(
        data.numeric_inputs(sample), data.inputs.categorical, sample, needed
    )
    groups = plan.splits.scheme.row_groups() if plan.splits.how.group_by else None
    return ModelDocument(
        format_version=2,
        name=plan.spec.name,
        rows=len(sample),
        estimate=estimate,
        request=plan.spec.model_dump(mode="json", exclude_none=True, exclude=_ABOUT_THE_REPLY),
        task=data.target.task,
        target=data.target.name,
        numeric=numeric,
        categorical=categorical,
        members=[Member.of(member) for member in members],
        classes=classes,
        residuals=None if classes else _residuals(plan, choice, evidence),
        lowest=model.lowest,
        target_column=data.target_column(),
        quantile=plan.procedure.criterion.quantile,
        groups=None if groups is None else len(np.unique(groups[sample.rows])),
    )


def needed_features(choice: Choice) -> Bools:
    """Every feature, unless each member can drop some."""
    features = choice.validation.sample.features
    if all(part.candidate.estimator.drops_columns for part in choice.blend.parts):
        needs = [features_needed(member.fit, features) for member in choice.model.members]
        return np.asarray(np.any(needs, axis=0))
    return np.ones(features.count, dtype=bool)


def _residuals(plan: Plan, choice: Choice, evidence: Evidence) -> Residuals:
    slots, truth = slice(len(evidence.rows)), evidence.truth
    actual, predicted = truth.targets[0, slots], evidence.scores.values[0, slots]
    learn = (
        partial(learn_drifting_misses, truth.starts) if plan.splits.how.horizon else learn_misses
    )
    knots, scales, count, quantiles = learn(actual, predicted, truth.weights[slots])
    logs = [own for own in choice.model.members if own.fit.log_ceiling is not None]
    if sum(own.weight for own in logs) >= 0.5 and knots[-1] > 0:
        # On logs, misses grow in proportion, as far as the predictions can go.
        knots, scales = np.append(knots, 10 * knots[-1]), np.hstack((scales, 10 * scales[:, -1:]))
    least = float(min(actual.min(), choice.validation.sample.targets.min()))
    return Residuals(
        count=count,
        quantiles=quantiles.tolist(),
        below=BrokenLine.of(knots, scales[0]),
        above=BrokenLine.of(knots, scales[1]),
        floor=least / 2 if least >= 0 else None,
    )
