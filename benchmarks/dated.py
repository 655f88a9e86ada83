"""The default request on dated tables, with the last tenth held out. Needs the `peers` extra.

python -m benchmarks.dated [design] [development] [reserved] [walks]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from statsmodels.tsa.holtwinters import ExponentialSmoothing

import foldwise
from benchmarks.common import print_header, print_row
from benchmarks.series import SETS, load, split

WALKS = 40


def seasonal_naive(past, count, season):
    return np.resize(past[-season:], count)


def holt_winters(past, count, season):
    """With a damped trend. Seasons add or multiply, whichever has the lower AIC."""
    kinds = ["add", "mul"][: 1 + (past.min() > 0)] if 1 < season <= len(past) / 2 else [None]
    with warnings.catch_warnings(action="ignore"):
        fits = [
            ExponentialSmoothing(
                past,
                trend="add",
                damped_trend=True,
                seasonal=kind,
                seasonal_periods=kind and season,
            ).fit()
            for kind in kinds
        ]
    return min(fits, key=lambda fit: fit.aic).forecast(count)


def peer_rmse(peer, series, train, test):
    """Each series is forecast by itself."""
    errors = []
    for key in test[series.by].unique() if series.by else [None]:
        past, future = (own[own[series.by] == key] if series.by else own for own in (train, test))
        forecast = peer(past["y"].to_numpy(float), len(future), series.season)
        errors.append(future["y"].to_numpy() - forecast)
    return root_mean_square(np.concatenate(errors))


def root_mean_square(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def measure(series, train, test):
    start = time.process_time()
    found = foldwise.select(train, target="y")
    seconds = time.process_time() - start
    predicted = found.predict(test, interval=0.9)
    rmse = root_mean_square(test["y"] - predicted.values)
    peers = [rmse / peer_rmse(peer, series, train, test) for peer in (seasonal_naive, holt_winters)]
    covered = test["y"].between(predicted.low, predicted.high).mean()
    return rmse, *peers, found.estimate.metrics["rmse"].value / rmse, covered, seconds


def compare(names):
    titles = "Of seasonal naive", "Of Holt-Winters", "Estimate / truth", "90% covers", "CPU s"
    print_header("Series", "Rows", "RMSE", *titles)
    results = []
    for series in (series for name in names for series in SETS[name]):
        if (frame := load(series)) is not None:
            rmse, *result = measure(series, *split(frame))
            results.append(result)
            print_row(series.name, len(frame), f"{rmse:.4g}", *(f"{x:.2f}" for x in result))
    ratios, others = np.split(np.array(results), [3], axis=1)
    means = [*np.exp(np.log(ratios).mean(axis=0)), *others.mean(axis=0)]
    print_row("Mean, geometric for ratios", "", "", *(f"{x:.2f}" for x in means))


def random_walks():
    claims, ratios = 0, []
    for seed in range(WALKS):
        steps = np.random.default_rng(seed).normal(size=300)
        dates = pd.date_range("2020-01-01", periods=len(steps))
        found = foldwise.select(pd.DataFrame({"date": dates, "y": steps.cumsum()}), target="y")
        claims += all(notice.code != "no_better_than_baseline" for notice in found.notices)
        ratios.append((rmse := found.estimate.metrics["rmse"]).value / rmse.baseline)
    ratio = np.exp(np.log(ratios).mean())
    print(
        f"\nOf {WALKS} random walks, {claims} claim skill. RMSE is {ratio:.2f} of the baseline's."
    )


if __name__ == "__main__":
    asked = sys.argv[1:] or ["design", "reserved", "walks"]
    if sets := [name for name in asked if name != "walks"]:
        compare(sets)
    if "walks" in asked:
        random_walks()
