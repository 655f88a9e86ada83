"""Predictions as a typed response."""

import numpy as np

from foldwise.model.predicted import Predicted
from foldwise.schemas.predictions import Predictions


def describe_predictions(predicted: Predicted) -> Predictions:
    fields = predicted.fields().items()
    lists = {key: own.tolist() if isinstance(own, np.ndarray) else own for key, own in fields}
    return Predictions.model_construct(**lists)
