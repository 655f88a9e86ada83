"""From `models` to the estimators that a search starts with."""

from dataclasses import dataclass

from foldwise.errors import UnusableError
from foldwise.fields import Notice
from foldwise.planning.study import Study
from foldwise.schemas.models import ModelSpec
from foldwise.schemas.selection_request import ModellingSpec
from foldwise.solvers.estimator import Estimator
from foldwise.solvers.registry import FAMILIES


@dataclass(frozen=True)
class PlannedModels:
    specs: list[ModelSpec]  # With their defaults filled in.
    standardize: bool
    seed: int

    def estimators(self, rows: int) -> list[Estimator]:
        """For a final fit to that many rows."""
        shared = self.standardize, self.seed, rows
        return [FAMILIES[spec.family](spec.options(), *shared) for spec in self.specs]

    @staticmethod
    def notices(estimators: list[Estimator]) -> list[Notice]:
        return [*{said.message: said for own in estimators for said in own.notices()}.values()]


def plan_models(spec: ModellingSpec, study: Study) -> PlannedModels:
    classifies = bool(study.target.labels)
    suitable = [name for name, family in FAMILIES.items() if family.classifies or not classifies]
    models = spec.models or [ModelSpec(family=family) for family in suitable]
    for index, model in enumerate(models):
        if model.family not in suitable:
            detail = (
                f"'{model.family}' is for regression, and the target holds classes. Use "
                f'{" or ".join(suitable)}, or set "task": "regression" if it holds numbers.'
            )
            raise UnusableError("inapplicable_option", detail, f"/models/{index}/family")
    filled = [model.model_copy(update=dict(model.options())) for model in models]
    return PlannedModels(filled, spec.standardize, spec.seed)
