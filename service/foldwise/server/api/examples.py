"""Requests for /docs, on small invented tables. A test runs every one."""

from typing import Any

Examples = dict[str, dict[str, Any]]

_FLATS = {
    "columns": ["area", "district", "rent"],
    "data": [
        [area, district, 200 + 9 * area + 150 * (district == "centre") + area * 37 % 90]
        for area, district in zip(range(25, 125, 5), ["centre", "north"] * 10, strict=True)
    ],
}
_EXAMS = {
    "records": [
        {"hours": hours, "slept": 4 + hours * 3 % 5, "passed": "yes" if passed == "1" else "no"}
        for hours, passed in enumerate("00000100101011011111")
    ]
}
_RENT_MODEL = {
    "format_version": 1,
    "task": "regression",
    "target": "rent",
    "numeric": [{"name": "area", "kind": "numeric", "low": 25, "high": 120, "had_missing": False}],
    "categorical": [],
    "members": [
        {
            "family": "ridge",
            "fill": [72.5],
            "centre": [72.5],
            "factor": [0.035],
            "basis": None,
            "weights": [[257.0]],
            "intercepts": [970.0],
        }
    ],
    "classes": None,
    "residuals": {"count": 20, "quantiles": [-120, -70, 0, 70, 120]},
}

SELECTIONS: Examples = {
    "Predict a number": {"target": "rent", "dataset": _FLATS},
    "Predict a class": {"target": "passed", "dataset": _EXAMS},
    "Your own grid, by leave-one-out": {
        "target": "rent",
        "models": [{"family": "ridge", "lambdas": [0.01, 0.1, 1, 10]}, {"family": "lad"}],
        "validation": {"method": "loo"},
        "metric": "mae",
        "include": ["model"],
        "dataset": _FLATS,
    },
}
PREDICTIONS: Examples = {
    "From a model document": {
        "dataset": {"records": [{"area": 60}, {"area": 200}]},
        "interval": 0.8,
        "model": _RENT_MODEL,
    }
}
EVALUATIONS: Examples = {
    "A model on fresh rows": {"model": _RENT_MODEL, "dataset": _FLATS},
    "Compare two scores": {"target": "passed", "scores": ["hours", "slept"], "dataset": _EXAMS},
}
LEARNING_CURVES: Examples = {
    "Would more rows help?": {"target": "rent", "train_sizes": [6, 10, 16], "dataset": _FLATS}
}
BIAS_VARIANCE: Examples = {
    "Along λ": {
        "target": "rent",
        "models": [{"family": "ridge", "lambdas": [0.01, 1, 100]}],
        "dataset": _FLATS,
    }
}
DATASETS: Examples = {"A table": {"dataset": _FLATS}}
