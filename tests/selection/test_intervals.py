"""Prediction intervals: where they widen, how they weigh rows, and where they stop."""

import numpy as np
import pytest

from foldwise.selection.intervals import learn_misses
from tests.reference import Data
from tests.support import predict, regression, ridge, select


def bounds(old, new, **spec):
    model = select(old.request(include=["model"], **spec))["model"]
    reply = predict({"model": model, "dataset": new.dataset(), "interval": 0.9})
    return (np.array(reply[key]) for key in ("low", "values", "high"))


def prices(seed, rows, reach=1):
    random = np.random.default_rng(seed)
    x = reach * random.normal(size=(rows, 2))
    return Data(x, np.exp(5 + x @ [0.6, 0.3] + 0.25 * random.normal(size=rows)))


def test_misses_are_those_of_a_plain_computation():
    random = np.random.default_rng(0)
    predicted = np.arange(21.0)  # So that each row is at a knot.
    residuals = random.normal(size=21) * (1 + predicted)
    found = learn_misses(predicted + residuals, predicted, np.ones(21))
    alike = np.exp(-(((predicted - predicted[:, None]) / 21 / (0.4 * 21**-0.2)) ** 2) / 2)
    sides = np.maximum([-residuals, residuals], 0)

    def scales(kernel):
        return (sides @ kernel + 4 * sides.mean(axis=1)[:, None]) / (kernel.sum(axis=0) + 4)

    side = 1 * (residuals > 0)
    scaled = residuals / np.choose(side, scales(alike - np.eye(21)))
    near = alike[:, scaled.argsort()] + 100 / 21
    middles = (near.cumsum(axis=1) - near / 2) / near.sum(axis=1, keepdims=True)
    tails = [np.interp([0.05, 0.95], own, np.sort(scaled)) for own in middles]
    factors = (tails / np.quantile(scaled, [0.05, 0.95], method="hazen")).T
    assert found.scales == pytest.approx(scales(alike) * factors)
    assert found.quantiles == pytest.approx(np.sort(scaled / np.choose(side, factors)))


@pytest.mark.parametrize("models", [ridge(), ridge(transform="log")])
def test_every_fifth_is_covered_where_errors_grow_with_the_price(models):
    new = prices(1, 4000)
    low, values, high = bounds(prices(0, 2000), new, models=models)
    held = ((low <= new.y) & (new.y <= high))[values.argsort()]
    assert 0.88 < held.mean() < 0.93
    assert held.reshape(5, -1).mean(axis=1).min() > 0.82


@pytest.mark.parametrize("models", [ridge(transform="log"), [*ridge(), *ridge(transform="log")]])
def test_under_a_log_nothing_is_negative_even_far_from_the_data(models):
    old = prices(0, 200)
    old.y[:] = (old.y + (200 + 70 * old.numbers[:, 0]).clip(1)) / 2
    low, values, high = bounds(old, prices(1, 500, reach=4), models=models, ensemble=True)
    assert ((low > 0) & (low < values) & (values < high)).all()


def test_intervals_cover_their_share_of_the_weight():
    data, random = regression(0, 6000, noise=0), np.random.default_rng(1)
    weights = np.where(random.random(6000) < 0.1, 30.0, 1.0)
    data = Data(data.numbers, data.y + random.normal(size=6000) * weights**0.5, weights)
    new = data.take(slice(3000, None))
    low, _, high = bounds(data.take(slice(3000)), new, models=ridge())
    assert 0.86 < np.average((low <= new.y) & (new.y <= high), weights=new.w) < 0.94


def test_an_exact_fit_has_no_width():
    x = np.arange(40.0)[:, None]
    low, values, high = bounds(Data(x, 2 * x[:, 0]), Data(x + 0.5, x[:, 0]), models=ridge(0))
    assert low == pytest.approx(values)
    assert high == pytest.approx(values)
