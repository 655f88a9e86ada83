"""Records what Foldwise 0.1.0 stores and answers. Its output is never made again by later code.

With a checkout of commit d81453f: PYTHONPATH=CHECKOUT/service python -m tests.released.make
"""

import json
import shutil
import tempfile
from hashlib import sha256
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.jobs import work
from tests.server import Server

HERE = Path(__file__).parent
KEY = "released-key"

NUMBERS = ["x", "size"]
PLAIN = [*NUMBERS, "colour"]
EVERY_KIND = [*PLAIN, "day", "wait"]
RIDGE = {"family": "ridge", "lambdas": [0.1, 3, 100]}
LAD = {"family": "lad", "lambdas": [0.1, 10]}
KERNEL = {"family": "kernel_ridge", "lambdas": [0.01, 1], "sigmas": [1.5, 4]}
POLYNOMIAL = RIDGE | {"basis": {"kind": "polynomial", "degrees": [2, 3]}}
RBF = RIDGE | {"basis": {"kind": "rbf", "sigmas": [2]}}
KFOLD = {"method": "kfold"}


def asking(target, *models, features=PLAIN, **options):
    return {"target": target, "features": features, "models": list(models), **options}


MODELS = {
    "ridge": asking("amount", RIDGE, features=EVERY_KIND, validation=KFOLD),
    "polynomial": asking("amount", POLYNOMIAL),
    "rbf_basis": asking("amount", RBF, features=NUMBERS),
    "lad": asking("amount", LAD),
    "quantile": asking("amount", LAD | {"quantile": 0.8}),
    "kernel": asking("amount", KERNEL, features=EVERY_KIND, validation=KFOLD),
    "nystrom": asking("amount", KERNEL | {"landmarks": 12}),
    "ensemble": asking("amount", RIDGE, LAD, KERNEL | {"landmarks": 12}, ensemble=True),
    "two_classes": asking("bought", RIDGE, features=EVERY_KIND, validation=KFOLD),
    "two_class_ensemble": asking("bought", RIDGE, KERNEL | {"landmarks": 12}, ensemble=True),
    "many_classes": asking("grade", POLYNOMIAL),
}
SELECTIONS = {
    "automatic_ridge": asking("amount", {"family": "ridge"}),
    "automatic_lad": asking("amount", {"family": "lad"}, metric="mae"),
    "automatic_kernel": asking("amount", {"family": "kernel_ridge"}, features=NUMBERS),
    "automatic_polynomial": asking(
        "amount", {"family": "ridge", "basis": {"kind": "polynomial"}}, features=NUMBERS
    ),
    "given_grids": asking("amount", RIDGE, LAD, KERNEL, include=["folds", "predictions"]),
    "bases": asking("amount", POLYNOMIAL, RBF, rule="one_se"),
    "nystrom": asking("amount", KERNEL | {"landmarks": 20}, metric="rmse", seed=7),
    "quantile": asking("amount", LAD | {"quantile": 0.8}),
    "path": asking("amount", RIDGE | {"intercept": False}, standardize=False, include=["path"]),
    "weights": asking("amount", RIDGE, LAD, KERNEL, weights="weight"),
    "date_feature": asking("amount", RIDGE, features=[*PLAIN, "day"], validation=KFOLD),
    "repeats": asking(
        "amount", RIDGE, validation={"folds": 4, "repeats": 3}, assessment={"folds": 3}
    ),
    "holdout": asking("amount", RIDGE, LAD, validation={"method": "holdout", "fraction": 0.3}),
    "loo": asking(
        "amount", RIDGE, LAD, KERNEL, validation={"method": "loo"}, assessment={"method": "none"}
    ),
    "groups": asking("amount", RIDGE, KERNEL, validation={"group_by": "site"}),
    "loo_groups": asking("amount", RIDGE, validation={"method": "loo", "group_by": "site"}),
    "given_folds": asking("amount", RIDGE, validation={"fold_column": "fold"}),
    "forward": asking(
        "amount", RIDGE, validation={"method": "forward", "order_by": "day", "gap": 2}
    ),
    "test_fraction": asking("amount", RIDGE, KERNEL, assessment={"fraction": 0.25}),
    "test_set": asking("amount", RIDGE, assessment={"method": "test"}),
    "two_classes": asking("bought", RIDGE, KERNEL),
    "min_recall": asking("bought", RIDGE, threshold={"min_recall": 0.9}, positive_label="no"),
    "many_classes": asking("grade", RIDGE),
}
REQUESTS = {name: ("/v1/selections", spec) for name, spec in SELECTIONS.items()} | {
    "learning_curve": ("/v1/learning-curves", asking("amount", RIDGE, train_sizes=[20, 35, 48])),
    "bias_variance": ("/v1/bias-variance", asking("amount", RIDGE, KERNEL, repeats=10)),
    "evaluation": ("/v1/evaluations", {"target": "bought", "scores": ["x", "weight"]}),
}


def table(seed, rows):
    random = np.random.default_rng(seed)
    x, size = random.normal(size=rows).round(3), random.uniform(20, 90, rows).round(1)
    colour = random.integers(3, size=rows)
    day, wait = random.permutation(400)[:rows], random.integers(60, 7200, rows)
    signal = 2 * x + np.sin(2 * x) + size / 30 + colour + day / 200 + wait / 3000
    amount, other = signal + random.normal(size=rows), signal + 2 * random.normal(size=rows)
    return pa.table(
        {
            "x": x,
            "size": pa.array(size, mask=random.random(rows) < 0.1),
            "colour": pa.array(
                np.array(["red", "green", "blue"])[colour], mask=random.random(rows) < 0.1
            ),
            "day": np.datetime64("2024-01-01") + day,
            "wait": wait.astype("timedelta64[s]").astype("timedelta64[ms]"),
            "site": [f"site {index}" for index in random.integers(12, size=rows)],
            "fold": random.integers(4, size=rows),
            "weight": random.uniform(0.5, 2, rows).round(2),
            "amount": amount.round(3),
            "bought": np.where(other > 5.5, "yes", "no"),
            "grade": np.array(["low", "middle", "high"])[np.digitize(other, [4, 6.5])],
        }
    )


def post(client, route, spec, dataset="train.parquet"):
    files = {"dataset": (HERE / dataset).read_bytes()}
    if spec.get("assessment") == {"method": "test"}:
        files["test"] = (HERE / "new.parquet").read_bytes()
    files["spec"] = json.dumps(spec).encode()
    response = client.post(route, files=files)
    assert response.is_success, response.text
    return response.json()


def record_model(client, spec):
    reply = post(client, "/v1/selections", spec | {"save_model": True, "include": ["model"]})
    options = {"interval": 0.8} if reply["task"] == "regression" else {}
    asked = {"model_id": reply["model_id"], **options}
    return {
        "id": reply["model_id"],
        "document": reply["model"],
        "options": options,
        "predictions": post(client, "/v1/predictions", asked, "new.parquet"),
    }


def record_stored(client):
    dataset = post(client, "/v1/datasets", {})
    by_id = MODELS["ridge"] | {"dataset": {"id": dataset["id"]}}
    finished = work.submit(client, by_id | {"save_model": True, "include": ["model"]})
    result = work.result(client, finished)
    blocker = work.submit(client, work.endless())  # Holds the one place, so that the next waits.
    work.reached(client, blocker, "running")
    queued = post(client, "/v1/jobs", MODELS["kernel"])["id"]
    return blocker, {
        "dataset": dataset,
        "selection": {"request": by_id, "reply": work.selection(client, by_id)},
        "finished_job": {"id": finished, "result": result},
        "queued_job": {"id": queued, "result": post(client, "/v1/selections", MODELS["kernel"])},
    }


def write(name, entries):
    lines = (
        f"{json.dumps(key)}:{json.dumps(entry, separators=(',', ':'))}"
        for key, entry in entries.items()
    )
    (HERE / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder):
    from foldwise.jobs.records import JobRecords  # Where 0.1.0 has them.
    from foldwise.settings import Settings
    from foldwise.storage.store import Store

    pq.write_table(table(1, 60), HERE / "train.parquet")
    pq.write_table(table(2, 12), HERE / "new.parquet")
    with Server(folder, api_keys=KEY) as server:
        client = server.client
        client.headers["Authorization"] = f"Bearer {KEY}"
        write("replies.json", {name: post(client, *asked) for name, asked in REQUESTS.items()})
        write("models.json", {name: record_model(client, spec) for name, spec in MODELS.items()})
        blocker, stored = record_stored(client)
        write("stored.json", stored)
    store = Store(Settings(data_dir=folder / "data"))
    JobRecords(store, 0).delete(sha256(KEY.encode()).hexdigest(), blocker)
    store.close()
    shutil.make_archive(HERE / "data", "gztar", folder / "data", owner="root", group="root")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
