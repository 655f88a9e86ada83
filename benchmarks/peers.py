"""Other people's software on the nearest equivalent of each problem. Each returns its seconds."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pytest
from himalaya.kernel_ridge import KernelRidgeCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, scale
from sklearn.svm import LinearSVR
from threadpoolctl import threadpool_limits

from benchmarks.common import CORES, best_time
from tests import reference
from tests.server import wait_for

SQUARED = "neg_mean_squared_error"
GLMNET = """
suppressMessages({library(glmnet); library(doParallel)})
args <- commandArgs(TRUE); rows <- as.integer(args[2]); registerDoParallel(as.integer(args[3]))
cells <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), nrow = rows, byrow = TRUE)
x <- cells[, -(1:2)]; y <- cells[, 1]; alpha <- as.numeric(args[4])
lambdas <- as.numeric(args[-(1:4)]) / rows * (if (alpha == 0) sd(y) else 1)
run <- function(parallel) system.time(cv.glmnet(
  x, y, alpha = alpha, lambda = lambdas, foldid = cells[, 2] + 1, parallel = parallel))[[3]]
cat(min(run(FALSE), run(FALSE), run(TRUE), run(TRUE)))
"""


def timed(work, repeats=3):
    """With BLAS on every core, and without the warnings of solvers that stop early."""
    os.environ["PYTHONWARNINGS"] = "ignore"
    with threadpool_limits(CORES), warnings.catch_warnings(action="ignore"):
        return best_time(work, repeats)


def preparation():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    selector = make_column_selector(dtype_include="number")
    return make_column_transformer((numbers, selector), remainder=levels)


def ridge_cv(data, lambdas):
    x = scale(data.numbers)
    return timed(lambda: RidgeCV(alphas=lambdas).fit(x, data.y), repeats=5)


def cv_glmnet(data, lambdas, l1_ratio=0):
    if not shutil.which("Rscript"):
        pytest.skip("it needs R: apt-get install r-cran-glmnet r-cran-doparallel")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cells")
        np.column_stack((data.y, data.extra["fold"], data.numbers)).tofile(path)
        Path(folder, "run.R").write_text(GLMNET)
        arguments = map(str, (path, len(data), CORES, l1_ratio, *sorted(lambdas, reverse=True)))
        return float(subprocess.check_output(["Rscript", Path(folder, "run.R"), *arguments]))


def lasso_paths(data, lambdas, package):
    """A warm-started path for each fold, as if the folds shared the cores perfectly."""
    peer, x = pytest.importorskip(package), scale(data.numbers)
    alphas = np.array(lambdas) / len(x)

    def path(rows):
        own, y = np.asfortranarray(x[rows] - x[rows].mean(axis=0)), data.y[rows]
        if package == "celer":
            return peer.celer_path(own, y - y.mean(), "lasso", alphas=alphas, tol=1e-4)
        return peer.Lasso(fit_intercept=False).path(own, y - y.mean(), alphas)

    timed(lambda: path(np.arange(20)), repeats=1)  # skglm compiles on first use.
    trainings = [train for train, _ in reference.splits_of(data.extra["fold"])]
    return timed(lambda: [path(rows) for rows in trainings], repeats=1) / CORES


def eigh_of_each_kernel(data, sigmas):
    x = scale(data.numbers)
    kernels = [reference.rbf(x, x, sigma) for sigma in sigmas]
    return timed(lambda: [np.linalg.eigh(kernel) for kernel in kernels])


def himalaya(data, sigmas, lambdas):
    x, folds = scale(data.numbers), PredefinedSplit(data.extra["fold"])
    models = [
        KernelRidgeCV(np.array(lambdas), "rbf", {"gamma": 0.5 / sigma**2}, cv=folds, warn=False)
        for sigma in sigmas
    ]
    return timed(lambda: [model.fit(x, data.y - data.y.mean()) for model in models], repeats=1)


def nystroem(frame, y, sigmas, lambdas, landmarks):
    """Also the best leave-one-out RMSE."""
    x, scores = preparation().fit_transform(frame), []

    def run():
        for sigma in sigmas:
            features = Nystroem(gamma=0.5 / sigma**2, n_components=landmarks, random_state=0)
            scores.append(RidgeCV(alphas=lambdas).fit(features.fit_transform(x), y).best_score_)

    return timed(run, repeats=2), np.sqrt(-max(scores))


def linear_svr(data, lambdas):
    grid, folds = {"C": [1 / strength for strength in lambdas]}, PredefinedSplit(data.extra["fold"])
    search = GridSearchCV(LinearSVR(epsilon=0), grid, scoring=SQUARED, cv=folds, n_jobs=CORES)
    x = scale(data.numbers)
    return timed(lambda: search.fit(x, data.y), repeats=2)


def clarabel_refits(data, lambdas, sampled=10):
    """Scaled up from a sample, as if the refits shared the cores perfectly."""
    x = scale(data.numbers)

    def run():
        for row in range(sampled):
            rest = np.arange(len(x)) != row
            for strength in lambdas:
                reference.lad(x[rest], data.y[rest], data.w[rest], strength, tolerance=1e-8)

    return timed(run, repeats=1) * len(x) / sampled / CORES


@contextmanager
def plain_service(workers):
    """Its URL. Several workers get one BLAS thread each, which suits them best."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "benchmarks.plain_service:app", "--port", str(port)]
    command += ["--workers", str(workers), "--log-level", "error"]
    threads = {"OPENBLAS_NUM_THREADS": str(CORES // workers or 1)}
    url = f"http://127.0.0.1:{port}"

    def answers():
        try:
            return httpx.get(f"{url}/openapi.json", trust_env=False)
        except httpx.TransportError:
            return None

    with subprocess.Popen(command, env=os.environ | threads) as process:
        try:
            wait_for(answers, seconds=60)
            yield url
        finally:
            process.terminate()
