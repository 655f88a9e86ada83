"""Which rows compare the candidates, and which assess the result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise import memory
from foldwise.data.arrays import Floats, Ints
from foldwise.data.sample import Sample
from foldwise.data.table import Table
from foldwise.data.timeline import instants_of
from foldwise.errors import UnusableError
from foldwise.fields import Notice, notice
from foldwise.limits import Limits, check_cells
from foldwise.planning import schemes
from foldwise.planning.copies import overlap_with_training
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_request import AssessmentSpec, SelectionSpec, ValidationSpec
from foldwise.selection.splits import Scheme
from foldwise.selection.validation import Criterion, Validation
from foldwise.solvers.estimator import Structure

_MOSTLY_ALONE = 0.8  # Groups a row.

_TESTED_INSTANTS = 24
_BYTES_A_LISTED_ROW = 32


@dataclass(frozen=True)
class TestSet:
    sample: Sample
    clusters: Ints | None
    overlaps_training: bool = False
    times: Floats | None = None  # Its rows' `order_by`.


@dataclass(frozen=True)
class PlannedSplits:
    how: ValidationSpec  # With `assessment`, as the reply spells them out.
    assessment: AssessmentSpec
    scheme: Scheme
    validation: Validation  # Of the rows that the final model is fitted to.
    outer: Validation | None  # For a nested assessment.
    test: TestSet | None

    @property
    def structure(self) -> Structure:
        rows, groups = self.validation.sample.rows, self.scheme.row_groups()
        clusters = self.scheme.clusters(rows) if groups is None else groups[rows]
        count = len(rows) if clusters is None else np.count_nonzero(np.bincount(clusters))
        return Structure(groups, are_independent=bool(count >= _MOSTLY_ALONE * len(rows)))

    @property
    def optimistic(self) -> bool:
        """Whether the rows behind the estimate had a say in the model."""
        return self.test.overlaps_training if self.test else self.outer is None


def plan_splits(
    spec: SelectionSpec,
    data: ModellingData,
    test_table: Table | None,
    criterion: Criterion,
    limits: Limits,
    may_memorise: bool,
) -> tuple[PlannedSplits, list[Notice]]:
    how, notices = schemes.filled_validation(spec.validation or ValidationSpec(), data)
    population, more = schemes.make_population(how, spec.seed, criterion.metric, data, may_memorise)
    notices += more
    assessment = _filled_assessment(spec.assessment or AssessmentSpec(), how, test_table)
    # Splits list their rows: all of them again for each repeat, and for each forward fold.
    lists = how.repeats or max(how.folds or 1, assessment.folds or 1) * (how.order_by is not None)
    check_cells(len(data.sample), lists, "repeats or forward folds", limits)
    memory.need(len(data.sample) * lists * _BYTES_A_LISTED_ROW, "Use fewer rows, repeats or folds")
    scheme_with = schemes.METHODS[how.method].scheme(how, population, data)

    sample, test = data.sample, None
    if test_table is not None:
        test, more = _separate_test_set(test_table, data, spec.weights, how, limits)
        notices += more
    elif assessment.fraction is not None:
        set_aside = scheme_with(how.folds or schemes.DEFAULT_FOLDS).set_aside(assessment.fraction)
        aside = Validation.of(sample, set_aside, criterion)
        later = sample.take(aside.splits.tests[0])
        test = TestSet(later, aside.clusters, times=_times(data.table, later, how))
        sample = aside.splits.training(sample, 0)

    fit_folds = partial(_fit_folds, sample=sample, criterion=criterion)
    if how.takes_folds:
        validation, more = fit_folds("validation", how.folds, scheme_with)
        how = how.model_copy(update={"folds": len(validation.splits.repeats[0])})
        notices += more
    scheme = scheme_with(how.folds or schemes.DEFAULT_FOLDS)
    if not how.takes_folds:
        validation = Validation.of(sample, scheme, criterion)

    outer = validation if assessment.method == "nested" else None
    if outer and how.fold_column is None:
        outer, more = fit_folds(
            "assessment", assessment.folds, scheme.outer, usual=_outer_folds(how, data)
        )
        assessment = assessment.model_copy(update={"folds": len(outer.splits)})
        notices += more
    if outer:  # If the smallest training set can be split again, the work can start.
        smallest = int(outer.splits.training_sizes(len(sample)).argmin())
        scheme.split(outer.splits.training(sample, smallest).rows)
    return PlannedSplits(how, assessment, scheme, validation, outer, test), notices


def _separate_test_set(
    table: Table, data: ModellingData, weights: str | None, how: ValidationSpec, limits: Limits
) -> tuple[TestSet, list[Notice]]:
    table, sample, notices = data.test_sample(table, weights, limits)
    overlaps, more = overlap_with_training(how, sample, table, data)
    clusters = schemes.clusters_in(table, sample.rows, how.order_by, how.group_by)
    return TestSet(sample, clusters, overlaps, _times(table, sample, how)), notices + more


def _times(table: Table, sample: Sample, how: ValidationSpec) -> Floats | None:
    if how.order_by is None or how.order_by not in table.positions:
        return None
    return table.numbers(how.order_by)[sample.rows]


def _filled_assessment(
    asked: AssessmentSpec, how: ValidationSpec, test_table: Table | None
) -> AssessmentSpec:
    if test_table is not None:
        if asked.method not in (None, "test") or asked.fraction or asked.folds:
            detail = "A test set is the whole assessment. Leave out the other assessment keys."
            raise UnusableError("inapplicable_option", detail, "/assessment")
        return AssessmentSpec(method="test")
    if asked.sets_rows_aside:
        return AssessmentSpec(method="test", fraction=asked.fraction or schemes.DEFAULT_FRACTION)
    if asked.folds and how.fold_column is not None:
        detail = "'fold_column' also gives the outer folds. Leave out 'folds'."
        raise UnusableError("inapplicable_option", detail, "/assessment/folds")
    return asked if asked.method else AssessmentSpec(method="nested", folds=asked.folds)


def _outer_folds(how: ValidationSpec, data: ModellingData) -> int:
    """Five short windows would be too few instants to estimate from, or to draw intervals from."""
    if how.order_by is None or how.horizon is None:
        return schemes.DEFAULT_FOLDS
    count = len(instants_of(data.table.numbers(how.order_by)[data.sample.rows])) - (how.gap or 0)
    return max(min(_TESTED_INSTANTS, count // 2) // how.horizon, schemes.DEFAULT_FOLDS)


def _fit_folds(
    key: str,
    asked: int | None,
    scheme_with: Callable[[int], Scheme],
    sample: Sample,
    criterion: Criterion,
    usual: int = schemes.DEFAULT_FOLDS,
) -> tuple[Validation, list[Notice]]:
    """As many folds as were asked for; or by default, as many as the rows allow."""
    folds = wanted = asked or usual
    while folds >= 2:
        validation = Validation.of(sample, scheme_with(folds), criterion)
        if (made := len(validation.splits.repeats[0])) == folds:
            break
        folds = made
    if folds == wanted:
        return validation, []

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
    return validation, [notice("folds_reduced", f"{cause} {advice}")]
