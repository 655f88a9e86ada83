"""From `models` to the estimators that a search starts with."""

from dataclasses import dataclass

from foldwise.data.timeline import Timeline
from foldwise.errors import UnusableError
from foldwise.fields import Notice
from foldwise.planning.default_models import default_models
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.models import ModelSpec
from foldwise.schemas.selection_request import ModellingSpec
from foldwise.solvers.estimator import INDEPENDENT, Estimator, Options, Structure
from foldwise.solvers.registry import FAMILIES


@dataclass(frozen=True)
class PlannedModels:
    specs: list[ModelSpec]  # With their defaults filled in.
    options: list[Options]  # Each one's, as its family takes them.
    standardize: bool
    seed: int
    timeline: Timeline | None

    def estimators(self, rows: int, structure: Structure = INDEPENDENT) -> list[Estimator]:
        """For a final fit to that many rows."""
        shared = self.standardize, self.seed, rows, structure, self.timeline
        pairs = zip(self.specs, self.options, strict=True)
        return [FAMILIES[spec.family](options, *shared) for spec, options in pairs]

    @staticmethod
    def notices(estimators: list[Estimator]) -> list[Notice]:
        return [*{said.message: said for own in estimators for said in own.notices()}.values()]


def plan_models(spec: ModellingSpec, data: ModellingData) -> PlannedModels:
    classifies = bool(data.target.labels)
    suitable = [name for name, family in FAMILIES.items() if family.classifies or not classifies]
    models = spec.models or default_models(spec, data.sample, data.timeline, classifies=classifies)
    options = [model.options() for model in models]
    for index, model in enumerate(models):
        if model.family not in suitable:
            detail = (
                f"'{model.family}' is for regression, and the target holds classes. Use "
                f'{" or ".join(suitable)}, or set "task": "regression" if it holds numbers.'
            )
            raise UnusableError("inapplicable_option", detail, f"/models/{index}/family")
        if options[index].needs_timeline and not data.timeline:
            detail = (
                'A seasonal basis needs rows in time order. Set "validation": {"method": '
                '"forward", "order_by": …} in a selection, and keep that column as a feature.'
            )
            raise UnusableError("inapplicable_option", detail, f"/models/{index}/basis")
        if model.transform:
            _check_log(data, f"/models/{index}/transform")
    filled = [
        model.model_copy(update=vars(own)) for model, own in zip(models, options, strict=True)
    ]
    return PlannedModels(filled, options, spec.standardize, spec.seed, data.timeline)


def _check_log(data: ModellingData, pointer: str) -> None:
    if data.target.labels:
        detail = "'transform' applies to regression, and the target holds classes. Leave it out."
        raise UnusableError("inapplicable_option", detail, pointer)
    if len(rows := data.sample.rows[data.sample.targets[0] <= 0]):
        problem = "is not above 0, so it has no log. Leave 'transform' out."
        raise data.table.cell_error("not_positive", int(rows[0]), data.target.name, problem)
