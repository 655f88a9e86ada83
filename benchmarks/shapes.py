"""Requests of many shapes, small and large, for holding estimates against what they take."""

import gzip
import io
import json
from functools import partial
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv


class Case(NamedTuple):
    task: str  # In foldwise.server.tasks.modelling.
    table: object  # Makes the data frame.
    options: dict = {}  # noqa: RUF012
    form: str = "stored"
    accept: str | None = None
    trained_on: object = None  # For a prediction: makes the frame and options of its model.


def numbers(rows, columns, classes=0):
    """A positive target that is not linear in the first few columns; or bands of that."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns))
    signal = np.sin(2 * x[:, 0]) + x[:, 0] * x[:, -1] + x[:, :10].sum(axis=1) / 2
    y = np.exp(0.3 * signal + 0.1 * random.normal(size=rows))
    frame = pd.DataFrame(x.round(5)).add_prefix("x")
    bands = (y.argsort().argsort() * classes // rows).astype(str)
    return frame.assign(y=np.char.add("c", bands) if classes else y.round(5))


def dense(rows, columns):
    """Correlated columns that all matter, which is the lasso's hardest case."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, columns)) + random.normal(size=(rows, 1))
    y = x @ random.normal(size=columns) + random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def categories(rows, columns, levels):
    frame, random = numbers(rows, 3), np.random.default_rng(1)
    names = np.array([f"level {level}" for level in range(levels)])
    return frame.assign(**{f"c{at}": random.choice(names, rows) for at in range(columns)})


def ids(rows, prefix="id"):
    own = np.random.default_rng(0).permutation(rows) + 10**7
    names = pd.Series(own).astype(str).radd(prefix) if prefix else own + 2**60
    return pd.DataFrame({"name": names, "x": own % 7, "y": own % 10})


def dated(rows, columns, series=1):
    frame, days = numbers(rows, columns), np.arange(rows) // series
    start, step = pd.Timestamp("2001-01-01"), "D" if rows // series < 8000 else "h"
    frame["y"] += np.sin(days * 2 * np.pi / 7) + days / days.max() + 2
    frame["when"] = (start + pd.to_timedelta(days, step)).astype(str)
    return frame.assign(shop=[f"s{at % series}" for at in range(rows)]) if series > 1 else frame


def scores(rows):
    frame = numbers(rows, 2, classes=2)
    return frame.assign(y=frame["y"] == "c1")


def as_file(frame, form):
    file = io.BytesIO()
    if form == "parquet":
        frame.to_parquet(file)
    elif form == "xlsx":
        frame.to_excel(file, index=False, engine="xlsxwriter")
    else:
        quoting = pyarrow.csv.WriteOptions(quoting_style="needed" if form == "quoted" else "none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame), file, quoting)
    content = file.getvalue()
    if form == "ragged":  # One row lacks its line's end, which takes the slow way.
        return content + b" \n" + content.splitlines()[1]
    return content.decode().replace("level", "é€").encode("utf-16") if form == "utf-16" else content


def as_body(frame, form, options):
    """The bytes, their content type and their content encoding."""
    if form in ("json", "records", "gzip"):
        rows = frame.to_json(orient="records" if form == "records" else "values")
        key = '"records"' if form == "records" else f'"columns":{json.dumps(list(frame))},"data"'
        dataset = '{"dataset":{' + key + ":" + rows + "}"
        body = (dataset + "," * bool(options) + json.dumps(options)[1:]).encode()
        return (gzip.compress(body, 1), None, "gzip") if form == "gzip" else (body, None, None)
    parts = {"files": {"dataset": as_file(frame, form)}, "data": {"spec": json.dumps(options)}}
    request = httpx.Request("POST", "http://localhost", **parts)
    return request.read(), request.headers["content-type"], None


def reading(form, table, *shape):
    return Case("store_dataset", partial(table, *shape), form=form)


def selecting(shape, *options, table=numbers, task="selection", accept=None):
    merged = {key: value for own in options for key, value in own.items()}
    return Case(task, partial(table, *shape), {"target": "y", **merged}, accept=accept)


def predicting(rows, columns, classes, *options, accept=None):
    model = selecting((3000, columns, classes), UNASSESSED, *options)
    table = partial(numbers, rows, columns, classes)
    return Case("prediction", table, accept=accept, trained_on=model)


def model(family, **options):
    return {"models": [{"family": family, **options}]}


def validation(method, **options):
    return {"validation": {"method": method, **options}}


RIDGE, LASSO, LAD = map(model, ("ridge", "lasso", "lad"))
NET = model("lasso", l1_ratio=0.2)
KERNEL = model("kernel_ridge", sigmas=[3])
LOO, FORWARD = validation("loo"), validation("forward", order_by="when")
UNASSESSED, ROWS = {"assessment": {"method": "none"}}, {"include": ["predictions"]}
SEASONAL = model("ridge", basis={"kind": "seasonal"})

READING = {
    "CSV, 20,000 × 20": reading("csv", numbers, 20_000, 20),
    "CSV, 500,000 × 20": reading("csv", numbers, 500_000, 20),
    "CSV, 50 × 4,000": reading("csv", numbers, 50, 4000),
    "CSV, 100 × 50,000": reading("csv", numbers, 100, 50_000),
    "CSV, 300,000 ids": reading("csv", ids, 300_000),
    "CSV, 5,000,000 ids": reading("csv", ids, 5_000_000),
    "CSV, 15,000,000 ids": reading("csv", ids, 15_000_000),
    "CSV, 1,000,000 times": reading("csv", dated, 1_000_000, 1),
    "CSV, quoted text, 300,000 × 20": reading("quoted", categories, 300_000, 20, 30),
    "CSV, UTF-16, 200,000 × 20": reading("utf-16", categories, 200_000, 20, 30),
    "CSV, irregular, 200,000 × 20": reading("ragged", numbers, 200_000, 20),
    "JSON, 300,000 × 20": reading("json", numbers, 300_000, 20),
    "JSON, gzip, 300,000 × 20": reading("gzip", numbers, 300_000, 20),
    "JSON records, 200,000 × 20": reading("records", categories, 200_000, 20, 30),
    "JSON, 2,000,000 ids": reading("json", ids, 2_000_000),
    "JSON, 500,000 long integers": reading("json", ids, 500_000, ""),
    "Parquet, 500,000 × 20": reading("parquet", numbers, 500_000, 20),
    "Parquet, text, 500,000 × 20": reading("parquet", categories, 500_000, 20, 30),
    "Parquet, 100 × 10,000": reading("parquet", numbers, 100, 10_000),
    "Parquet, 3,000,000 ids": reading("parquet", ids, 3_000_000),
    "Parquet, 500,000 long integers": reading("parquet", ids, 500_000, ""),
    "xlsx, 30,000 × 20": reading("xlsx", numbers, 30_000, 20),
    "xlsx, 100,000 ids": reading("xlsx", ids, 100_000),
}
WORK = {
    "Default, 300 × 20": selecting((300, 20)),
    "Default, 1,000 × 20": selecting((1000, 20)),
    "Default, 10,000 × 20": selecting((10_000, 20)),
    "Default, 100,000 × 20": selecting((100_000, 20)),
    "Default, 2,000 × 200": selecting((2000, 200)),
    "Default, 200 × 5,000": selecting((200, 5000)),
    "Default, 5,000 × 20, 2 classes": selecting((5000, 20, 2)),
    "Default, 800 × 20, 10 classes": selecting((800, 20, 10)),
    "Default, 5,000 × 20, 30 classes": selecting((5000, 20, 30)),
    "Default, 10,000 rows, 300 levels": selecting((10_000, 10, 30), table=categories),
    "Default, quick, 50,000 × 10, HTML": selecting(
        (50_000, 10), {"effort": "quick"}, accept="text/html"
    ),
    "Default, 30,000 × 20, model": selecting((30_000, 20), UNASSESSED, {"include": ["model"]}),
    "Default, 2,000 days": selecting((2000, 3), table=dated),
    "Default, 20 series of 1,000 days": selecting((20_000, 3, 20), table=dated),
    "Ridge, 20,000 × 20": selecting((20_000, 20), RIDGE),
    "Ridge, 500,000 × 50": selecting((500_000, 50), RIDGE),
    "Ridge, 500,000 × 5, predictions": selecting((500_000, 5), RIDGE, ROWS),
    "Ridge, 1,000,000 rows with ids": selecting((10**6,), RIDGE, table=ids),
    "Ridge, LOO, mae, 200,000 × 50": selecting((200_000, 50), RIDGE, LOO, {"metric": "mae"}),
    "Ridge, holdout, 500,000 × 20": selecting((500_000, 20), RIDGE, validation("holdout")),
    "Ridge, forward, 200,000 × 20": selecting((200_000, 20), RIDGE, FORWARD, table=dated),
    "Ridge, 10 × 10 folds, 20,000 × 20": selecting(
        (20_000, 20), RIDGE, validation("kfold", folds=10, repeats=10)
    ),
    "Ridge, path, 20,000 × 300, 20 classes": selecting(
        (20_000, 300, 20), RIDGE, {"include": ["path"]}
    ),
    "Ridge, 5,000 × 20, 200 classes, HTML": selecting((5000, 20, 200), RIDGE, accept="text/html"),
    "Ridge, 5,000 × 1,000": selecting((5000, 1000), RIDGE),
    "Ridge, 500 × 10,000": selecting((500, 10_000), RIDGE),
    "Ridge, LOO, 500 × 10,000": selecting((500, 10_000), RIDGE, LOO),
    "Ridge, auc, 200,000 × 20": selecting((200_000, 20, 2), RIDGE),
    "Ridge, f1, 200,000 × 20": selecting((200_000, 20, 2), RIDGE, {"metric": "f1"}),
    "Ridge, log_loss, 100,000 × 20": selecting((100_000, 20, 2), RIDGE, {"metric": "log_loss"}),
    "Ridge, 50,000 × 20, 10 classes": selecting((50_000, 20, 10), RIDGE),
    "Ridge, log_loss, 10,000 × 20, 10 classes": selecting(
        (10_000, 20, 10), RIDGE, {"metric": "log_loss"}
    ),
    "Ridge, auc, 20,000 × 20, 10 classes": selecting((20_000, 20, 10), RIDGE, {"metric": "auc"}),
    "Ridge, 10,000 × 20, 100 classes, predictions": selecting((10_000, 20, 100), RIDGE, ROWS),
    "Ridge, LOO, 5,000 × 20, 500 classes": selecting((5000, 20, 500), RIDGE, LOO, UNASSESSED),
    "Ridge, polynomial, 20,000 × 10": selecting(
        (20_000, 10), model("ridge", basis={"kind": "polynomial"})
    ),
    "Ridge, RBF, 600 × 5": selecting((600, 5), model("ridge", basis={"kind": "rbf"}), UNASSESSED),
    "Ridge, additive, 20,000 × 50": selecting(
        (20_000, 50), model("ridge", basis={"kind": "additive"})
    ),
    "Ridge, seasonal, 2,000 × 3": selecting((2000, 3), SEASONAL, FORWARD, table=dated),
    "Ridge, seasonal, 2,000 × 300": selecting(
        (2000, 300), SEASONAL, FORWARD, UNASSESSED, table=dated
    ),
    "Lasso, 50,000 × 100": selecting((50_000, 100), LASSO),
    "Lasso, 3,000 × 600": selecting((3000, 600), LASSO),
    "Lasso, 200 × 5,000": selecting((200, 5000), LASSO),
    "Lasso, 1,000 × 5,000": selecting((1000, 5000), LASSO, UNASSESSED),
    "Lasso, dense, 3,000 × 600": selecting((3000, 600), LASSO, table=dense),
    "Lasso, dense, 200 × 5,000": selecting((200, 5000), LASSO, table=dense),
    "Lasso, dense, 1,000 × 5,000": selecting((1000, 5000), LASSO, UNASSESSED, table=dense),
    "Elastic net, dense, 300 × 3,000": selecting((300, 3000), NET, UNASSESSED, table=dense),
    "Elastic net, dense, 2,000 × 400": selecting((2000, 400), NET, table=dense),
    "Lasso, LOO, 2,000 × 50": selecting((2000, 50), LASSO, LOO),
    "Lasso, 5,000 × 100, 10 classes": selecting((5000, 100, 10), LASSO),
    "Elastic net, 300 × 3,000": selecting((300, 3000), NET, UNASSESSED),
    "LAD, 50,000 × 20": selecting((50_000, 20), LAD),
    "LAD, 2,000 × 100": selecting((2000, 100), LAD),
    "LAD, LOO, 1,000 × 10": selecting((1000, 10), LAD, LOO),
    "Kernel, 1,000 × 8": selecting((1000, 8), model("kernel_ridge"), UNASSESSED),
    "Kernel, one σ, 2,500 × 8": selecting((2500, 8), KERNEL, UNASSESSED),
    "Kernel, one σ, LOO, 2,000 × 8": selecting((2000, 8), KERNEL, LOO, UNASSESSED),
    "Kernel, one σ, 20,000 × 20": selecting((20_000, 20), KERNEL, UNASSESSED),
    "Kernel, one σ, LOO, 50,000 × 20": selecting((50_000, 20), KERNEL, LOO, UNASSESSED),
    "Kernel, one σ, 1,000 × 20, 100 classes": selecting((1000, 20, 100), KERNEL, UNASSESSED),
    "Kernel, one σ, 5,000 × 20, 500 classes": selecting((5000, 20, 500), KERNEL, UNASSESSED),
    "Learning curve, 3,000 × 20": selecting((3000, 20), task="learning_curve"),
    "Learning curve, ridge, 300,000 × 20": selecting((300_000, 20), RIDGE, task="learning_curve"),
    "Bias and variance, 500 × 10": selecting((500, 10), task="bias_variance"),
    "Bias and variance, ridge, 100,000 × 20": selecting((100_000, 20), RIDGE, task="bias_variance"),
    "Prediction, 1,000,000 × 10": predicting(10**6, 10, 0, RIDGE),
    "Prediction, default model, 100,000 × 10": predicting(100_000, 10, 0),
    "Prediction, 50,000 rows, 100 classes": predicting(50_000, 10, 100, RIDGE),
    "Prediction, 50,000 rows, 100 classes, CSV": predicting(
        50_000, 10, 100, RIDGE, accept="text/csv"
    ),
    "Evaluation of a model, 500,000 × 10": predicting(500_000, 10, 0, RIDGE)._replace(
        task="evaluation"
    ),
    "Evaluation of a model, 30,000 rows, 100 classes": predicting(30_000, 10, 100, RIDGE)._replace(
        task="evaluation"
    ),
    "Evaluation, 1,000,000 × 2": Case(
        "evaluation", partial(scores, 10**6), {"target": "y", "scores": ["x0", "x1"]}
    ),
}
