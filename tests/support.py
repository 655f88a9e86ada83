"""Generated data, and the operations called without a server."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from foldwise import parallel
from foldwise.data.sample import Features, Observations, Sample
from foldwise.ingest.request import Body, read_request
from foldwise.limits import Limits
from foldwise.model.document import ModelDocument
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.operations.diagnose import bias_variance, learning_curve
from foldwise.operations.evaluate import evaluate as evaluate_table
from foldwise.operations.predict import predict as predict_table
from foldwise.operations.select import select as select_table
from foldwise.report.predictions import predictions_json
from foldwise.schemas.diagnostics import BiasVarianceSpec, LearningCurveSpec
from foldwise.schemas.evaluations import EvaluationSpec
from foldwise.schemas.predictions import PredictionSpec
from foldwise.schemas.selection_request import SelectionSpec
from tests.reference import Data

parallel.use_cores(1)  # As in a worker, where BLAS has one thread.

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
UNASSESSED = {"assessment": {"method": "none"}}
LOO = {"validation": {"method": "loo"}, **UNASSESSED}


def read(request, spec_type):
    return read_request(Body(json.dumps(request).encode(), None, None), spec_type, Limits(), None)


def select(request, context=None):
    given = read(request, SelectionSpec)
    return plain(select_table(given.spec, given.dataset, given.test, context or Context()).response)


def predict(request):
    given = read(request, PredictionSpec)
    found = predict_table(given.spec, ReadyModel(given.spec.model), given.dataset, Context())
    return json.loads(b"".join(predictions_json(found)))


def evaluate(request, **documents):
    """`documents` stand for stored models, by id."""
    given = read(request | ({"model_ids": list(documents)} if documents else {}), EvaluationSpec)
    ready = [(key, ReadyModel(ModelDocument.model_validate(d))) for key, d in documents.items()]
    return plain(evaluate_table(given.spec, ready, given.dataset, Context()))


def learn(request):
    given = read(request, LearningCurveSpec)
    return plain(learning_curve(given.spec, given.dataset, given.test, Context()))


def decompose(request):
    given = read(request, BiasVarianceSpec)
    return plain(bias_variance(given.spec, given.dataset, Context()))


def documented_evaluator():
    """The functions that docs/model-format.md gives for applying a model, by name."""
    page, names = (Path(__file__).parents[1] / "docs" / "model-format.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


def plain(response):
    return json.loads(response.model_dump_json())


def codes(response):
    return {notice["code"] for notice in response["notices"]}


def estimated(response, metric):
    return response["estimate"]["metrics"][metric]["value"]


def public_table(name):
    """As a JSON table; skips the test where the public data is absent."""
    import pandas as pd

    if not (path := PUBLIC_DATA / f"{name}.csv").exists():
        pytest.skip(f"{path.name} is not part of the project, and is not in ../shared/data")
    frame = pd.read_csv(path, sep=";" if "wine" in name else ",")
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {"columns": list(frame.columns), "data": rows}


def regression(seed, rows=40, columns=3, *, weighted=False, messy=False, noise=0.5):
    """A mostly linear target. `messy` adds offsets, missing cells and a category."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    y = x @ random.normal(size=columns) + np.sin(2 * x[:, 0]) + noise * random.normal(size=rows)
    categories = ()
    if messy:
        levels = random.integers(3, size=rows)
        y, categories = y + levels + 5, (np.array(["a", "b", "c"])[levels],)
        x = x * random.uniform(0.5, 2, columns) + random.normal(size=columns)
        x[random.random(x.shape) < 0.08] = np.nan
    return Data(x, y, random.uniform(0.2, 3, rows) if weighted else None, categories)


def classification(seed, rows=120, columns=3, *, share=0.5, separation=1.0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) < round(share * rows)).astype(int)
    x = random.normal(size=(rows, columns))
    x[:, 0] += separation * y
    return Data(x, y)


def sample_of(x, targets, weights):
    """Every row of a numeric matrix. `targets` is outputs × rows."""
    no_levels = np.empty((len(x), 0), np.int64), np.empty(0, np.int64)
    features = Features(np.ascontiguousarray(x), np.arange(x.shape[1]), *no_levels)
    return Sample(Observations(features, targets, weights), np.arange(len(x)))


def ridge(*lambdas, **options):
    return [{"family": "ridge", **({"lambdas": list(lambdas)} if lambdas else {}), **options}]
