"""The default request against tuned scikit-learn models, on held-out rows of public tables.

python -m benchmarks.tuned_peers [table …]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.compose import (
    TransformedTargetRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import QuantileRegressor, RidgeCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.preprocessing import StandardScaler

from benchmarks.common import print_header, print_row
from benchmarks.peers import preparation
from foldwise import parallel
from tests.support import public_table, select

# Each table's target, and the columns that neither side may use.
TABLES = {
    "heart_cleveland": ("AHD", []),
    "asah": ("outcome", ["gos6"]),
    "penguins": ("species", []),
    "prostate": ("lpsa", ["train"]),
    "stackloss": ("stack.loss", []),
    "mcycle": ("accel", []),
    "sleepstudy": ("Reaction", []),
    "auto_mpg": ("mpg", ["name"]),
    "gasoline": ("octane", []),
    "bike_day": ("cnt", ["casual", "registered", "instant"]),
    "bike_day, five periods": ("cnt", ["casual", "registered", "instant"]),
    "concrete": ("compressive_strength", []),
    "winequality_red": ("quality", []),
    "california_housing": ("median_house_value", []),
}
MOST_TUNING_ROWS = 3000  # A peer is tuned on this many rows, then fitted to all.


def load(name):
    table, (target, unused) = public_table(name.partition(",")[0]), TABLES[name]
    return pd.DataFrame(table["data"], columns=table["columns"]).drop(columns=unused), target


def outer_splits(name, frame):
    if name == "bike_day":
        return [(np.arange(585), np.arange(585, len(frame)))]
    if name.startswith("bike_day"):
        return list(TimeSeriesSplit(5, test_size=73).split(frame))
    groups = (
        frame["Subject"]
        if name == "sleepstudy"
        else frame.groupby(list(frame), dropna=False).ngroup()
    )
    splits = list(GroupKFold(5, shuffle=True, random_state=1).split(frame, groups=groups))
    return splits[:1] if len(frame) > MOST_TUNING_ROWS else splits


def our_scores(name, train, test, target):
    """rows × outputs."""

    def as_json(frame):
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        return {"columns": list(frame), "data": rows}

    request = {"dataset": as_json(train), "target": target, "include": ["predictions"]}
    request["validation"] = {"group_by": "Subject"} if name == "sleepstudy" else None
    predictions = select(request | {"assessment": {"dataset": as_json(test)}})["predictions"]
    return np.array(predictions["scores"] or predictions["values"]).reshape(len(test), -1)


def peer_scores(name, train, test, target, targets):
    targets = targets.squeeze()
    features = [frame.drop(columns=[target, "Subject"], errors="ignore") for frame in (train, test)]
    for frame in features if name.startswith("bike_day") else ():
        frame["dteday"] = pd.to_datetime(frame["dteday"]).astype("int64")
    prepare = preparation()
    x, new = prepare.fit_transform(features[0]), prepare.transform(features[1])
    some = np.arange(0, len(x), 1 + len(x) // MOST_TUNING_ROWS)
    splitter = (
        TimeSeriesSplit(5)
        if name.startswith("bike_day")
        else KFold(5, shuffle=True, random_state=0)
    )
    folds = list(splitter.split(some))
    if name == "sleepstudy":
        folds = list(GroupKFold(5).split(some, groups=train["Subject"]))

    def tuned(model, **grid):
        scaled = TransformedTargetRegressor(model, transformer=StandardScaler())
        grid = {f"regressor__{key}": values for key, values in grid.items()}
        search = GridSearchCV(scaled, grid, scoring="neg_mean_squared_error", cv=folds)
        return search.fit(x[some], targets[some]).best_estimator_

    peers = {
        "RidgeCV": RidgeCV(alphas=np.logspace(-6, 6, 49)),
        "KernelRidge": tuned(
            KernelRidge(kernel="rbf"),
            alpha=np.logspace(-6, 2, 9),
            gamma=np.logspace(-3, 1.5, 10) / x.shape[1],
        ),
    }
    if pd.api.types.is_numeric_dtype(train[target]):
        peers["QuantileRegressor"] = tuned(
            QuantileRegressor(solver="highs-ipm"), alpha=[0, 1e-3, 1e-2, 0.1]
        )
    return {
        key: peer.fit(x, targets).predict(new).reshape(len(new), -1) for key, peer in peers.items()
    }


def loss(targets, scores, folds, classifies):
    """Lower is better: squared error, 1 − AUC within folds, or the error rate."""
    if not classifies:
        return ((targets - scores) ** 2).mean()
    if targets.shape[1] > 1:
        return (targets.argmax(axis=1) != scores.argmax(axis=1)).mean()
    usable = [folds == k for k in set(folds) if np.ptp(targets[folds == k])]
    return 1 - np.mean([roc_auc_score(targets[fold], scores[fold]) for fold in usable])


def compare(name):
    frame, target = load(name)
    classifies = not pd.api.types.is_numeric_dtype(frame[target])
    targets = frame[[target]].to_numpy()
    if classifies:
        targets = (
            2.0 * pd.get_dummies(frame[target], drop_first=frame[target].nunique() == 2).to_numpy()
            - 1
        )
    splits, by_fold = outer_splits(name, frame), []
    for train, test in splits:
        given = name, frame.iloc[train], frame.iloc[test], target
        by_fold.append({"Foldwise": our_scores(*given), **peer_scores(*given, targets[train])})
    scores = {model: np.vstack([fold[model] for fold in by_fold]) for model in by_fold[0]}
    actual = np.vstack([targets[test] for _, test in splits])
    folds = np.concatenate([[k] * len(test) for k, (_, test) in enumerate(splits)])

    losses = {model: loss(actual, own, folds, classifies) for model, own in scores.items()}
    ours = losses.pop("Foldwise")
    best = min(losses, key=losses.get)
    draws = np.random.default_rng(0).integers(len(actual), size=(200, len(actual)))
    error = np.std([loss(actual[d], scores[best][d], folds[d], classifies) for d in draws])
    what = "MSE" if not classifies else "error" if targets.shape[1] > 1 else "1 − AUC"
    verdict = "yes" if ours <= losses[best] + error else "**no**"
    print_row(name, what, f"{ours:.4g}", f"{losses[best]:.4g} ± {error:.2g}", best, verdict)


if __name__ == "__main__":
    parallel.use_cores(2)
    print_header("Table", "Loss", "Foldwise", "Best peer ± s.e.", "Which", "Within one s.e.")
    for table_name in sys.argv[1:] or TABLES:
        compare(table_name)
