"""The paths beside the headline ones, each at a usual size and at ten times the rows.

python -m benchmarks.scaling [part of a path's name …]
"""

import io
import json
import sys
import tempfile

import numpy as np
import pandas as pd
from urllib3 import encode_multipart_formdata

from benchmarks.common import CORES, Caller, print_header, print_machine, print_row, store
from tests.server import Server
from tests.support import LOO, UNASSESSED, regression, ridge

RIDGE = {"models": ridge(*np.logspace(-2, 4, 30)), **UNASSESSED}
LAD = {"models": [{"family": "lad", "lambdas": np.logspace(3.5, -2, 30).tolist()}], **UNASSESSED}
KERNEL = [{"family": "kernel_ridge", "lambdas": [0.1], "sigmas": [4], "landmarks": 1000}]


def frame_of(rows):
    return pd.DataFrame(regression(0, rows, 20).columns()).round(6)


def with_missing(frame):
    holes = np.random.default_rng(0).random(frame.shape) < 0.05
    return frame.mask(holes).assign(y=frame.y)


def with_categories(frame):
    letters = np.array(list("abcdefgh"))
    return frame.assign(**{c: letters[(frame[c] * 1e3).astype(int) % 8] for c in ("x1", "x2")})


def with_weights(frame):
    return frame.assign(w=1 + frame.x1.abs())


def with_groups(frame):
    return frame.assign(g=frame.index // 10)


def with_copies(frame):
    return frame.iloc[frame.index // 2]


def in_classes(count):
    return lambda frame: frame.assign(y="c" + pd.qcut(frame.y, count, labels=False).astype(str))


def with_integers(frame):
    return frame.assign(y=(frame.y / 3).round())


def stored(spec, change=lambda frame: frame):
    def request(server, frame):
        return {"body": {"dataset": store(server, change(frame)), "target": "y", **spec}}

    return request


def inline(orient):
    def request(server, frame):
        dataset = json.loads(frame.to_json(orient=orient))
        dataset = {"records": dataset} if orient == "records" else dataset
        return {"body": {"dataset": dataset, "target": "y", **RIDGE}}

    return request


def uploaded(write):
    def request(server, frame):
        write(frame, file := io.BytesIO())
        parts = {"dataset": ("table", file.getvalue()), "target": "y", "spec": json.dumps(RIDGE)}
        return dict(zip(("body", "content_type"), encode_multipart_formdata(parts), strict=True))

    return request


def predictions(models):
    def request(server, frame):
        fit = stored({"models": models, "save_model": True, **UNASSESSED})(server, frame[:5000])
        model = {
            "model_id": Caller(server.url).time(fit["body"], 1)[1]["model_id"],
            "interval": 0.9,
        }
        return {"body": {"dataset": store(server, frame), **model}, "path": "/v1/predictions"}

    return request


def evaluations(server, frame):
    return stored({"scores": ["x0", "x1"]}, in_classes(2))(server, frame) | {
        "path": "/v1/evaluations"
    }


BY_GROUP = {"validation": {"method": "loo", "group_by": "g"}}
# Each path's usual rows, and how to ask for it. All have 20 features, and most have 30 λ.
PATHS = {
    "Ridge 5-fold": (20_000, stored(RIDGE)),
    "… missing cells": (20_000, stored(RIDGE, with_missing)),
    "… categories": (20_000, stored(RIDGE, with_categories)),
    "… weights": (20_000, stored(RIDGE | {"weights": "w"}, with_weights)),
    "… groups": (20_000, stored(RIDGE | {"validation": {"group_by": "g"}}, with_groups)),
    "… copies": (20_000, stored(RIDGE, with_copies)),
    "… forward": (20_000, stored(RIDGE | {"validation": {"method": "forward", "order_by": "x0"}})),
    "… AUC": (20_000, stored(RIDGE, in_classes(2))),
    "… F1": (20_000, stored(RIDGE | {"metric": "f1"}, in_classes(2))),
    "… 20 classes": (20_000, stored(RIDGE, in_classes(20))),
    "… as a JSON table": (20_000, inline("split")),
    "… as JSON records": (20_000, inline("records")),
    "… as CSV": (20_000, uploaded(lambda frame, file: frame.to_csv(file, index=False))),
    "… as TSV": (20_000, uploaded(lambda frame, file: frame.to_csv(file, index=False, sep="\t"))),
    "… as Parquet": (20_000, uploaded(lambda frame, file: frame.to_parquet(file))),
    "… as xlsx": (5_000, uploaded(lambda frame, file: frame.to_excel(file, index=False))),
    "Ridge LOO": (20_000, stored(RIDGE | LOO)),
    "… LOO with missing cells": (20_000, stored(RIDGE | LOO, with_missing)),
    "… LOO with categories": (20_000, stored(RIDGE | LOO, with_categories)),
    "… LOO by groups of 10": (20_000, stored(RIDGE | BY_GROUP, with_groups)),
    "… LOO with AUC": (20_000, stored(RIDGE | LOO, in_classes(2))),
    "… LOO with average precision": (
        20_000,
        stored(RIDGE | LOO | {"metric": "average_precision"}, in_classes(2)),
    ),
    "LAD 5-fold": (5_000, stored(LAD)),
    "… LAD with integer targets": (5_000, stored(LAD, with_integers)),
    "… LAD with categories": (5_000, stored(LAD, with_categories)),
    "LAD LOO": (500, stored(LAD | LOO)),
    "… LAD LOO with integer targets": (500, stored(LAD | LOO, with_integers)),
    "Predictions, linear": (20_000, predictions(ridge(1))),
    "Predictions, 1,000 landmarks": (20_000, predictions(KERNEL)),
    "Evaluations, two scores": (20_000, evaluations),
}


def main(*wanted):
    print_machine()
    print_header("Path", "Rows", "Time", "At 10 times the rows", "Growth")
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers=CORES) as server:
        for name, (rows, request) in PATHS.items():
            if not wanted or any(word in name for word in wanted):
                requests = (request(server, frame_of(count)) for count in (rows, 10 * rows))
                usual, large = (Caller(server.url).time(**given)[0] * 1e3 for given in requests)
                print_row(
                    name,
                    f"{rows:,}",
                    f"{usual:,.0f} ms",
                    f"{large:,.0f} ms",
                    f"{large / usual:.1f}×",
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
