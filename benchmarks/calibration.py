"""Does the default estimate describe the returned model's error on fresh rows?

python -m benchmarks.calibration [datasets a scenario] [scenario …]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.signal import lfilter

from benchmarks.common import print_header, print_row, table_of
from foldwise import parallel
from foldwise.limits import Limits
from foldwise.planning.plan import make_plan
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.selection import assessment
from foldwise.selection.estimates import estimate
from foldwise.selection.metrics.registry import CLASSIFICATION_METRICS, REGRESSION_METRICS
from foldwise.selection.runner import LocalRunner

ROWS, FRESH_ROWS, COLUMNS = 300, 30_000, 6
SLOPES = np.array([1, -0.7, 0.5, 0.3, 0, 0])


def linear(random, x):
    return table_of(x, x @ SLOPES + random.normal(size=len(x)))


def nonlinear(random, x):
    signal = 2 * np.sin(1.5 * x[:, 0]) + x[:, 1] * x[:, 2]
    return table_of(x, signal + 0.5 * random.normal(size=len(x)))


def heavy_tailed(random, x):
    return table_of(x, x @ SLOPES + random.standard_t(3, len(x)))


def imbalanced(random, x):
    return table_of(x, x @ SLOPES + random.logistic(size=len(x)) > 2.8)  # About 10% positive.


def grouped(random, x):
    group, count = np.arange(len(x)) // 10, len(x) // 10
    x = (x + random.normal(size=(count, COLUMNS))[group]) / np.sqrt(2)
    noise = random.normal(size=count)[group] + random.normal(size=len(x))
    return table_of(x, x @ SLOPES + noise, group=group)


def ordered(random, x):
    drifting = lfilter([0.6], [1, -0.8], random.normal(size=len(x)))  # AR(1), of variance 1.
    return table_of(x, x @ SLOPES + drifting, time=np.arange(len(x)))


def noise(random, x):
    return table_of(x, random.random(len(x)) < 0.5)


# Each scenario's request, and the metrics to report.
SCENARIOS = {
    linear: ({}, ["mse", "mae", "r2"]),
    nonlinear: ({}, ["mse", "mae", "r2"]),
    heavy_tailed: ({"metric": "mae"}, ["mae", "mse"]),
    imbalanced: ({}, ["auc", "average_precision", "balanced_error", "f1", "error"]),
    grouped: ({"validation": {"group_by": "group"}}, ["mse", "mae", "r2"]),
    ordered: (
        {"validation": {"method": "forward", "order_by": "time"}, "ignore": ["time"]},
        ["mse"],
    ),
    noise: ({}, ["auc", "error"]),
}
METRICS = REGRESSION_METRICS | CLASSIFICATION_METRICS


def simulate(scenario, seed):
    """For each metric: truth, estimate, the winner's own score, and which intervals cover."""
    random, (request, names) = np.random.default_rng(seed), SCENARIOS[scenario]
    table, fresh = (scenario(random, random.normal(size=(n, COLUMNS))) for n in (ROWS, FRESH_ROWS))
    plan = make_plan(SelectionSpec.model_validate(request), table, None, Limits())
    choice, evidence = assessment.nested(
        plan.procedure, plan.splits.validation, plan.splits.outer, LocalRunner()
    )
    later = assessment.on_test_set(choice, plan.data.test_sample(fresh, None, Limits())[1], None)

    results, validated = [], assessment.from_validation(choice, LocalRunner())
    for metric in map(METRICS.get, names):
        truth = metric.by_fold(later.truth, later.held_out).item()
        own = estimate(metric, validated, {}, fold_means=True).value
        folds = metric.by_fold(evidence.truth, evidence.held_out)[0]
        naive = abs(folds.mean() - truth) <= 1.96 * folds.std(ddof=1) / np.sqrt(len(folds))
        found = estimate(metric, evidence, {}, fold_means=False)
        deviations = metric.deviations(metric.estimating(evidence.truth), evidence.held_out)
        by_rows = abs(found.value - truth) <= 1.96 * np.linalg.norm(deviations)
        results.append([truth, found.value, own, naive, by_rows, found.low <= truth <= found.high])
    return results


def main(count=400, *only):
    print_header(
        *("Scenario", "Metric", "True", "Estimate", "Winner's own score"),
        *("Covers: across folds", "Across rows", "**Foldwise**"),
    )
    with ProcessPoolExecutor(initializer=parallel.use_cores, initargs=(1,)) as pool:
        for scenario, (_, names) in SCENARIOS.items():
            if only and scenario.__name__ not in only:
                continue
            runs = list(pool.map(simulate, [scenario] * int(count), range(int(count))))
            for name, means in zip(names, np.mean(runs, axis=0), strict=True):
                figures = [f"{x:.3f}" for x in means[:3]] + [f"{x:.1%}" for x in means[3:]]
                print_row(scenario.__name__.replace("_", "-"), name, *figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
