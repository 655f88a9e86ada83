"""Metrics with their intervals, as responses show them."""

from collections.abc import Mapping

from foldwise.finite import finite
from foldwise.model.estimate import MetricEstimate
from foldwise.selection.estimates import MetricResult


def describe_metrics(results: Mapping[str, MetricResult]) -> dict[str, MetricEstimate]:
    return {
        name: MetricEstimate(
            value=finite(result.value),
            low=finite(result.low),
            high=finite(result.high),
            baseline=finite(result.baseline),
            baseline_kind=result.baseline_kind,
        )
        for name, result in results.items()
    }
