"""A selection request, checked against its data and with every default settled."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.data.table import Table
from foldwise.errors import UnusableError, quoted
from foldwise.fields import Notice, notice
from foldwise.limits import Limits
from foldwise.planning.cost import Needs, selection_cost
from foldwise.planning.criterion import make_criterion, positive_label_notices
from foldwise.planning.modelling_data import ModellingData, modelling_data
from foldwise.planning.models import plan_models
from foldwise.planning.splits import PlannedSplits, plan_splits
from foldwise.planning.time_order import in_time_order
from foldwise.schemas.selection_request import SelectionSpec, ValidationSpec
from foldwise.selection.choice import Procedure
from foldwise.selection.truth import classes_of
from foldwise.wording import listed

_FEW_ROWS = 5


@dataclass(frozen=True)
class Plan:
    spec: SelectionSpec  # With its defaults filled in.
    data: ModellingData
    procedure: Procedure
    splits: PlannedSplits
    cost: Needs
    notices: list[Notice]


@np.errstate(all="ignore")
def make_plan(spec: SelectionSpec, table: Table, test: Table | None, limits: Limits) -> Plan:
    """Makes every check, so that a plan that is made can be run."""
    asked = spec.validation or ValidationSpec()
    split_by = {"validation/group_by": asked.group_by, "validation/fold_column": asked.fold_column}
    read = partial(
        modelling_data,
        limits=limits,
        task=spec.task,
        positive_label=spec.positive_label,
        split_by=split_by,
    )
    spec, data, time_notices = in_time_order(spec, read(spec, table), read)
    class_notices = _check_class_sizes(data) + positive_label_notices(spec, data)
    models = plan_models(spec, data)
    on_every_row = models.estimators(len(data.sample))
    criterion = make_criterion(spec, on_every_row, data)
    may_memorise = any(estimator.may_memorise(data.sample) for estimator in on_every_row)
    splits, split_notices = plan_splits(spec, data, test, criterion, limits, may_memorise)

    estimators = models.estimators(len(splits.validation.sample), splits.structure)
    rule = spec.rule or ("best" if spec.models else "simplest")
    ensemble = not spec.models if spec.ensemble is None else spec.ensemble
    procedure = Procedure(estimators, splits.scheme, criterion, rule, ensemble)
    labels = data.target.labels or []
    settled = {
        "target": data.target.name,
        "task": data.target.task,
        "positive_label": labels[1] if len(labels) == 2 else None,
        "models": models.specs,
        "effort": None,  # Spelled out as the models.
        "rule": rule,
        "ensemble": ensemble,
        "validation": splits.how,
        "assessment": splits.assessment,
        "metric": criterion.metric.name,
    }
    spec = spec.model_copy(update=settled)
    return Plan(
        spec,
        data,
        procedure,
        splits,
        selection_cost(spec, data, estimators, splits, limits),
        [*data.notices, *class_notices, *time_notices, *split_notices, *models.notices(estimators)],
    )


def _check_class_sizes(data: ModellingData) -> list[Notice]:
    if not (labels := data.target.labels):
        return []
    counts = np.bincount(classes_of(data.sample.targets))
    if (counts > 1).sum() < 2:
        detail = (
            f"Class {quoted(labels[counts.argmin()])} has one row, so it cannot be both "
            "learned and tested. Send more rows of it."
        )
        raise UnusableError("too_few_rows", detail, "/target")
    if not (rare := [labels[index] for index in np.flatnonzero(counts < _FEW_ROWS).tolist()]):
        return []
    message = (
        f"Fewer than {_FEW_ROWS} rows hold {listed(rare)}, too few to learn or to test. "
        "If that is a misspelling, correct it; otherwise send more such rows."
    )
    return [notice("rare_class", message)]
