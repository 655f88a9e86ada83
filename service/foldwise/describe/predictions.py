"""A model's scores, as responses show them."""

from foldwise.data.table import Label
from foldwise.model.fitted import Scores
from foldwise.schemas.predictions import Predictions


def describe_scores(scores: Scores, labels: list[Label] | None) -> Predictions:
    classes = [] if scores.labels is None else scores.labels.tolist()
    chances = scores.probabilities
    return Predictions(
        values=None if labels else scores.values[0].tolist(),
        labels=[labels[index] for index in classes] if labels else None,
        scores=scores.values.T.tolist() if labels else None,
        classes=None if chances is None else labels,
        probabilities=None if chances is None else chances.T.tolist(),
        low=None,
        high=None,
        spread=None if scores.spread is None else scores.spread.tolist(),
        outside_range=None,
        notices=[],
    )
