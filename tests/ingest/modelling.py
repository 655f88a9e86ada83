"""Generated frames, and selections and predictions on them as files."""

import json

import numpy as np
import pandas as pd

from foldwise.describe.predictions import describe_predictions
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.operations.predict import predict
from foldwise.operations.select import select
from foldwise.schemas.predictions import PredictionSpec
from tests.ingest.sending import as_form, read
from tests.support import plain, ridge


def linear(rows=60, seed=0):
    """x from 20 to 70 with one decimal, and y."""
    random = np.random.default_rng(seed)
    x = random.uniform(20, 70, rows).round(1)
    return pd.DataFrame({"x": x, "y": (0.3 * x + random.normal(size=rows)).round(2)})


def as_file(data):
    if isinstance(data, pd.DataFrame):
        data = data.to_csv(index=False)
    elif isinstance(data, dict):
        data = json.dumps(data)
    return data.encode() if isinstance(data, str) else data


def selected(data, test=None, **spec):
    spec = {"target": "y", "models": ridge(0.1), "include": ["model"]} | spec
    files = as_file(data), None if test is None else as_file(test)
    given = read(as_form(*files, spec=json.dumps(spec)))
    return plain(select(given.spec, given.dataset, given.test, Context()).response)


def predicted(model, data):
    given = read(as_form(as_file(data), model=json.dumps(model)), PredictionSpec)
    found = predict(given.spec, ReadyModel(given.spec.model), given.dataset, Context())
    return plain(describe_predictions(found))


def features(reply):
    return [column["name"] for column in reply["data"]["columns"]]


def said(reply, code):
    """The message of the one notice with this code."""
    [message] = [notice["message"] for notice in reply["notices"] if notice["code"] == code]
    return message
