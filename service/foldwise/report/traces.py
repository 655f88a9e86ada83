"""What a selection's report shows that its JSON response does not hold."""

from dataclasses import dataclass

from foldwise.data.arrays import Floats


@dataclass(frozen=True)
class CoefficientPath:
    """A linear finalist's coefficients along λ, for features of standard deviation 1."""

    entry: int
    names: list[str]
    lambdas: Floats  # Ascending.
    values: Floats  # λ × outputs × terms


@dataclass(frozen=True)
class Dependence:
    """The final model's mean prediction, as one column is set to each of some values."""

    name: str
    settings: Floats
    means: Floats  # The prediction, or each class's probability, × settings.
    levels: list[str] | None  # The settings' names, for a category.
    is_date: bool


@dataclass(frozen=True)
class History:
    """A regression's target through time."""

    name: str
    is_date: bool
    times: Floats
    actual: Floats
    folds: list[tuple[Floats, Floats]]  # The times and predictions of each one's held-out rows.


@dataclass(frozen=True)
class Traces:
    training_scores: dict[float, float]  # By λ, at the winner's other settings.
    path: CoefficientPath | None
    dependences: list[Dependence]
    actual: Floats  # With `predicted`, the held-out rows behind the estimate of a regression.
    predicted: Floats
    history: History | None = None
