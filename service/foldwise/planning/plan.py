"""A selection request, checked against its data and with every default settled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise.data.arrays import Ints
from foldwise.data.sample import Sample
from foldwise.data.table import Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import notice
from foldwise.limits import Limits, check_cells
from foldwise.planning import splitting
from foldwise.planning.copies import overlaps_training
from foldwise.planning.entries import (
    approximation_notices,
    filled_models,
    make_criterion,
    make_entries,
)
from foldwise.planning.study import Study, make_study
from foldwise.schemas.selection_request import AssessmentSpec, SelectionSpec, ValidationSpec
from foldwise.selection.choice import Procedure
from foldwise.selection.splits import Scheme
from foldwise.selection.truth import classes_of
from foldwise.selection.validation import Criterion, Validation
from foldwise.wording import listed

_FEW_ROWS = 5


@dataclass(frozen=True)
class Plan:
    spec: SelectionSpec  # With its defaults filled in.
    study: Study
    procedure: Procedure
    validation: Validation  # Of the rows that the final model is fitted to.
    outer: Validation | None  # For a nested assessment.
    test: Sample | None
    test_clusters: Ints | None
    optimistic: bool  # Whether the rows behind the estimate had a say in the model.


def make_plan(spec: SelectionSpec, table: Table, test_table: Table | None, limits: Limits) -> Plan:
    asked = spec.validation or ValidationSpec()
    split_by = {"validation/group_by": asked.group_by, "validation/fold_column": asked.fold_column}
    study = make_study(
        spec, table, limits, task=spec.task, positive_label=spec.positive_label, split_by=split_by
    )
    _check_class_sizes(study)
    models = filled_models(spec, study)
    criterion = make_criterion(spec, models, study)
    how = splitting.filled_validation(spec, study)
    population = splitting.make_population(how, spec.seed, criterion.metric, study)

    def scheme_with(folds: int | None) -> Scheme:
        make = splitting.METHODS[how.method][0]
        return make(how.model_copy(update={"folds": folds}), population, study)

    assessment = _filled_assessment(spec.assessment or AssessmentSpec(), how, test_table)
    # Splits list their rows: all of them again for each repeat, and for each forward fold.
    lists = how.repeats or max(how.folds or 1, assessment.folds or 1) * (how.order_by is not None)
    check_cells(len(study.sample), lists, "repeats or forward folds", limits)
    sample, scheme = study.sample, scheme_with(how.folds)
    test, clusters, optimistic = None, None, assessment.method == "none"
    if test_table is not None:
        test, test_notices = study.test_sample(test_table, spec.weights, limits)
        study.notices.extend(test_notices)
        clusters = splitting.clusters_in(test_table, test.rows, how)
        optimistic = overlaps_training(how, test, test_table, study)
    elif assessment.fraction is not None:
        aside = Validation.of(sample, scheme.set_aside(assessment.fraction), criterion)
        sample, test = aside.splits.training(sample, 0), sample.take(aside.splits.tests[0])
        clusters = aside.clusters

    if how.takes_folds:
        folds, validation = _fit_folds(
            "validation", how.folds, scheme_with, sample, criterion, study
        )
        scheme, how = scheme_with(folds), how.model_copy(update={"folds": folds})
    else:
        validation = Validation.of(sample, scheme, criterion)

    outer = None
    if assessment.method == "nested":
        if how.fold_column is None:
            fitted = _fit_folds(
                "assessment", assessment.folds, scheme.outer, sample, criterion, study
            )
            assessment, outer = assessment.model_copy(update={"folds": fitted[0]}), fitted[1]
        else:
            outer = validation
        # If the smallest training set can be split again, the work can start.
        smallest = int(outer.splits.training_sizes(len(sample)).argmin())
        scheme.split(outer.splits.training(sample, smallest).rows)

    entries = make_entries(models, spec, len(sample))
    study.notices.extend(approximation_notices(entries))
    procedure = Procedure(entries, scheme, criterion, spec.rule == "one_se", spec.ensemble)
    labels = study.target.labels or []
    settled = {
        "target": study.target.name,
        "task": study.target.task,
        "positive_label": labels[1] if len(labels) == 2 else None,
        "models": models,
        "validation": how,
        "assessment": assessment,
        "metric": criterion.metric.name,
    }
    return Plan(
        spec.model_copy(update=settled),
        study,
        procedure,
        validation,
        outer,
        test,
        clusters,
        optimistic,
    )


def _check_class_sizes(study: Study) -> None:
    if labels := study.target.labels:
        counts = np.bincount(classes_of(study.sample.targets))
        if (counts > 1).sum() < 2:
            detail = (
                f"Class {quoted(labels[counts.argmin()])} has one row, so it cannot be both "
                "learned and tested. Send more rows of it."
            )
            raise UnusableError("too_few_rows", detail, "/target")
        if rare := [labels[index] for index in np.flatnonzero(counts < _FEW_ROWS).tolist()]:
            message = (
                f"Fewer than {_FEW_ROWS} rows hold {listed(rare)}, too few to learn or to test. "
                "If that is a misspelling, correct it; otherwise send more such rows."
            )
            study.notices.append(notice("rare_class", message))


def _filled_assessment(
    asked: AssessmentSpec, how: ValidationSpec, test_table: Table | None
) -> AssessmentSpec:
    if test_table is not None:
        if asked.method not in (None, "test") or asked.fraction or asked.folds:
            detail = "A test set is the whole assessment. Leave out the other assessment keys."
            raise UnusableError("inapplicable_option", detail, "/assessment")
        return AssessmentSpec(method="test")
    if asked.sets_rows_aside:
        return AssessmentSpec(method="test", fraction=asked.fraction or splitting.DEFAULT_FRACTION)
    if asked.folds and how.fold_column is not None:
        detail = "'fold_column' also gives the outer folds. Leave out 'folds'."
        raise UnusableError("inapplicable_option", detail, "/assessment/folds")
    return asked if asked.method else AssessmentSpec(method="nested", folds=asked.folds)


def _fit_folds(
    key: str,
    asked: int | None,
    scheme_with: Callable[[int], Scheme],
    sample: Sample,
    criterion: Criterion,
    study: Study,
) -> tuple[int, Validation]:
    """As many folds as were asked for; or by default, as many as the rows allow."""
    folds = wanted = asked or splitting.DEFAULT_FOLDS
    while folds >= 2:
        validation = Validation.of(sample, scheme_with(folds), criterion)
        if (made := len(validation.splits.repeats[0])) == folds:
            break
        folds = made
    if folds == wanted:
        return folds, validation

    reason = "each needs rows of its own to test on and others to train on"
    if criterion.metric.needs_every_class:
        reason = f"'{criterion.metric.name}' needs every class in each"
    cause = f"The rows do not allow {wanted} {key} folds: {reason}."
    if folds < 2:
        raise UnusableError("too_few_rows", f"{cause} Send more rows.", f"/{key}")
    if asked:
        detail = f"{cause} The largest usable 'folds' is {folds}."
        raise UnusableError("too_many_folds", detail, f"/{key}/folds")
    advice = f"{folds} were used. Send more rows for a steadier result."
    study.notices.append(notice("folds_reduced", f"{cause} {advice}"))
    return folds, validation
