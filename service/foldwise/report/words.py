"""Names and settings, as a page shows them."""

from foldwise.fields import Label
from foldwise.schemas.selection_response import Hyperparameters
from foldwise.selection.metrics.registry import METRICS
from foldwise.solvers.registry import FAMILIES
from foldwise.wording import brief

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


def setting(key: str, value: float) -> str:
    if key == "degree":
        return f"degree\N{NO-BREAK SPACE}{value}"
    return f"{'σ' if key == 'sigma' else 'λ'} = {brief(value)}".replace(" ", "\N{NO-BREAK SPACE}")


def settings(candidate: Hyperparameters, without: str | None = None) -> str:
    values = {key: getattr(candidate, key) for key in ("lambda_", "sigma", "degree")}
    return ", ".join(setting(k, v) for k, v in values.items() if v is not None and k != without)
