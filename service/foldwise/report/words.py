"""Names and settings, as a page shows them."""

import re
from collections.abc import Mapping
from typing import Any

from foldwise import wording
from foldwise.fields import Label
from foldwise.schemas.selection_response import Hyperparameters, SelectionResponse
from foldwise.selection.metrics.registry import METRICS
from foldwise.solvers.registry import FAMILIES

_LONGEST_NAME = 200


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def axis_title(metric: str) -> str:
    better = "higher" if METRICS[metric].higher_is_better else "lower"
    return f"{capital(METRICS[metric].title)} ({better} is better)"


def family_name(family: str) -> str:
    return FAMILIES[family].title


def typed(label: Label) -> str:
    """A name or a label as the caller wrote it."""
    text = str(label).lower() if isinstance(label, bool) else str(label)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def model_name(response: SelectionResponse, entry: int) -> str:
    return (response.spec.models or [])[entry].describe()


def setting(key: str, value: float) -> str:
    return _unbroken({key: value})


def settings(candidate: Hyperparameters, without: str | None = None) -> str:
    return _unbroken({key: value for key, value in candidate if key != without})


def _unbroken(values: Mapping[str, Any]) -> str:
    said = wording.settings(*map(values.get, ("lambda_", "sigma", "degree")))
    return re.sub("(?<!,) ", "\N{NO-BREAK SPACE}", said)
