"""How each input was spread over the training rows, so that drift can be found later."""

import numpy as np

from foldwise.data.arrays import Bools, Floats
from foldwise.data.sample import Sample
from foldwise.model.inputs import CategoricalInput, Histogram, NumericInput

_MOST_ROWS = 5000  # More would only find changes that are too small to report.
_ODD_TENTHS, _EVEN_TENTHS = np.arange(1, 10, 2), np.arange(2, 10, 2)


def with_histograms(
    numeric: list[NumericInput], categorical: list[CategoricalInput], sample: Sample, needed: Bools
) -> tuple[list[NumericInput], list[CategoricalInput]]:
    """Only the features that are `needed`."""
    features, some = sample.features, sample.some(_MOST_ROWS).rows
    numbers = [
        own.model_copy(update={"histogram": _histogram(features.values[some, position])})
        for own, position, is_needed in zip(numeric, features.numeric, needed, strict=False)
        if is_needed
    ]
    categories = [
        own.model_copy(
            update={"counts": np.bincount(codes[sample.rows], minlength=len(own.levels)).tolist()}
        )
        for own, codes, is_needed in zip(
            categorical, features.codes.T, needed[len(numeric) :], strict=True
        )
        if is_needed
    ]
    return numbers, categories


def _histogram(cells: Floats) -> Histogram:
    """Deciles. Every other one is of the distinct values, so a common one cannot take them all."""
    if not len(values := np.sort(cells[~np.isnan(cells)])):
        return Histogram(cuts=[], counts=[0], missing=len(cells))
    distinct = values[np.append(True, values[1:] > values[:-1])]
    tenths = values[_ODD_TENTHS * len(values) // 10], distinct[_EVEN_TENTHS * len(distinct) // 10]
    cuts = sorted({*tenths[0].tolist(), *tenths[1].tolist()} - {values[-1]})
    counts = np.diff([0, *values.searchsorted(cuts, "right"), len(values)])
    return Histogram(cuts=cuts, counts=counts.tolist(), missing=len(cells) - len(values))
