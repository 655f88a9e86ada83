"""From `models`, `metric` and `threshold` to what the search tries and how it judges."""

from typing import get_args

from foldwise.errors import UnusableError
from foldwise.fields import Notice, notice
from foldwise.planning.study import Study
from foldwise.schemas.selection_request import (
    MaxFalsePositiveRate,
    MetricName,
    MinRecall,
    ModellingSpec,
    ModelSpec,
    SelectionSpec,
)
from foldwise.selection.decision import Decision
from foldwise.selection.grids import Entry
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from foldwise.selection.validation import Criterion
from foldwise.solvers.base import Recipe
from foldwise.solvers.kernel_ridge import DEFAULT_LANDMARKS, MAX_EXACT_ROWS
from foldwise.solvers.registry import SOLVERS

_DEFAULT_DEGREES = [1, 2, 3]


def filled_models(spec: ModellingSpec, study: Study) -> list[ModelSpec]:
    suitable = [
        family for family, solver in SOLVERS.items() if solver.classifies or not study.target.labels
    ]
    filled = []
    models = spec.models or [ModelSpec.model_validate({"family": family}) for family in suitable]
    for index, model in enumerate(models):
        if model.family not in suitable:
            detail = (
                f"'{model.family}' is for regression, and the target holds classes. Use "
                f'{" or ".join(suitable)}, or set "task": "regression" if it holds numbers.'
            )
            raise UnusableError("inapplicable_option", detail, f"/models/{index}/family")
        defaults: dict[str, object] = {}
        if model.family == "lad" and model.quantile is None:
            defaults["quantile"] = 0.5
        if model.basis and model.basis.kind == "polynomial" and not model.basis.degrees:
            defaults["basis"] = model.basis.model_copy(update={"degrees": _DEFAULT_DEGREES})
        filled.append(model.model_copy(update=defaults) if defaults else model)
    return filled


def make_entries(models: list[ModelSpec], spec: ModellingSpec, rows: int) -> list[Entry]:
    return [_entry(model, spec, rows) for model in models]


def _entry(model: ModelSpec, spec: ModellingSpec, rows: int) -> Entry:
    is_kernel, basis = not SOLVERS[model.family].is_linear, model.basis
    landmarks = model.landmarks
    if is_kernel and landmarks is None and rows > MAX_EXACT_ROWS:
        landmarks = DEFAULT_LANDMARKS
    recipe = Recipe(
        model.family,
        spec.standardize,
        model.intercept,
        quantile=model.quantile or 0.5,
        landmarks=landmarks if landmarks and landmarks < rows else None,
        seed=spec.seed,
    )
    sigmas, degrees = (basis.sigmas, basis.degrees) if basis else (model.sigmas, None)
    return Entry(
        recipe,
        lambdas=list(dict.fromkeys(model.lambdas or ())),
        has_width=is_kernel or bool(basis and basis.kind == "rbf"),
        sigmas=list(dict.fromkeys(sigmas or ())),
        degrees=list(dict.fromkeys(degrees or ())),
    )


def approximation_notices(entries: list[Entry]) -> list[Notice]:
    message = (
        "Kernel ridge was approximated with {:,} landmark rows (Nyström). Raise 'landmarks' for "
        "a closer fit, at a cost that grows with its square; at the row count it is exact."
    )
    counts = sorted({entry.recipe.landmarks for entry in entries if entry.recipe.landmarks})
    return [notice("kernel_approximated", message.format(count)) for count in counts]


def make_criterion(spec: SelectionSpec, models: list[ModelSpec], study: Study) -> Criterion:
    classes = len(study.target.labels or ())
    quantiles = {model.quantile for model in models if model.quantile is not None} or {0.5}
    name = spec.metric or _default_metric(classes, quantiles)
    metrics = CLASSIFICATION_METRICS if classes else REGRESSION_METRICS
    if name not in metrics:
        usable = ", ".join(choice for choice in get_args(MetricName) if choice in metrics)
        detail = f"'{name}' does not suit {study.target.task}. Use one of {usable}, or set 'task'."
        raise UnusableError("inapplicable_option", detail, "/metric")
    if name == "pinball" and len(quantiles) > 1:
        detail = "Different quantiles answer different questions. Send one request for each."
        raise UnusableError("mixed_quantiles", detail, "/models")
    if spec.threshold is not None and classes != 2:
        detail = "'threshold' applies only to two classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, "/threshold")
    decision = _decision(spec, name) if classes else None
    return Criterion(metrics[name], decision, quantiles.pop() if len(quantiles) == 1 else 0.5)


def _default_metric(classes: int, quantiles: set[float]) -> MetricName:
    if classes:
        return "auc" if classes == 2 else "error"
    return "mse" if quantiles == {0.5} else "pinball"


def _decision(spec: SelectionSpec, metric: MetricName) -> Decision:
    match spec.threshold:
        case MinRecall(min_recall=recall):
            return Decision(min_recall=recall)
        case MaxFalsePositiveRate(max_false_positive_rate=rate):
            return Decision(max_false_positive_rate=rate)
        case None:
            threshold = 0.0 if metric == "error" else None
            return Decision(threshold, balances_classes=metric == "balanced_error")
        case number:
            return Decision(number)
