"""Every candidate's score, from a real server, equals plain refitting."""

import pytest

from tests import reference
from tests.support import UNASSESSED, regression

MODELS = {
    "ridge": {"lambdas": [0, 0.01, 1, 100]},
    "lasso": {"lambdas": [0.01, 1, 20]},
    "lad": {"lambdas": [0.01, 1, 100]},
    "kernel_ridge": {"lambdas": [0.001, 0.1, 1, 10], "sigmas": [0.7, 3]},
}


@pytest.mark.parametrize("weighted", [False, True], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("method", ["holdout", "kfold", "loo"])
@pytest.mark.parametrize("family", MODELS)
def test_scores_equal_refits(client, family, method, weighted):
    data = regression(1, weighted=weighted, messy=True)
    request = data.request(
        models=[{"family": family, **MODELS[family]}],
        validation={"method": method},
        include=["folds"],
        **UNASSESSED,
    )
    reply = client.post("/v1/selections", json=request).raise_for_status().json()

    grid = MODELS[family]
    assert len(reply["candidates"]) == len(grid["lambdas"]) * len(grid.get("sigmas", [None]))
    for candidate in reply["candidates"]:
        expected = reference.mse(data, candidate, reply["folds"], leave_out=method == "loo")
        assert candidate["score"] == pytest.approx(expected, rel=1e-6 if family == "lad" else 1e-8)
    assert reply["selected"]["score"] == min(c["score"] for c in reply["candidates"])
    assert reply["estimate"]["optimistic"]
    assert reply["estimate"]["metrics"]["mse"]["value"] == pytest.approx(reply["selected"]["score"])
