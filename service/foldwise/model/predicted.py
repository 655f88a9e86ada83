"""A model's answer for some rows, in arrays: a million rows need no million Python objects."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.fields import Label, Notice
from foldwise.model.fitted import Scores


class Predicted(NamedTuple):
    scores: Scores
    classes: list[Label] | None
    bounds: Sequence[Floats | None] = (None, None)
    outside_range: Ints | None = None
    notices: Sequence[Notice] = ()

    def fields(self) -> dict[str, Any]:
        """Under the reply's keys. Arrays run by row."""
        (values, spread, labels, chances), classes = self.scores, self.classes
        return {
            "values": None if classes else values[0],
            "labels": None if labels is None else np.array(classes, object)[labels],
            "scores": values.T if classes else None,
            "classes": None if chances is None else classes,
            "probabilities": None if chances is None else chances.T,
            "low": self.bounds[0],
            "high": self.bounds[1],
            "spread": spread,
            "outside_range": self.outside_range,
            "notices": list(self.notices),
        }
