"""Numbers, names and terms of art, as a reader sees them."""

from typing import NamedTuple

from foldwise.fields import Label
from foldwise.schemas.selection_response import Hyperparameters

_LONGEST_NAME = 200
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class MetricWords(NamedTuple):
    name: str
    meaning: str
    better: str = "lower"

    @property
    def in_a_sentence(self) -> str:
        return self.name.lower() if self.name[1].islower() else self.name

    @property
    def with_article(self) -> str:
        return f"{'an' if self.name[0] in 'AEF' else 'a'} {self.in_a_sentence}"

    @property
    def axis_title(self) -> str:
        return f"{self.name} ({self.better} is better)"


METRICS = {
    "mse": MetricWords("Mean squared error", "The average squared miss."),
    "rmse": MetricWords("Root mean squared error", "A typical miss, stressing large ones."),
    "mae": MetricWords("Mean absolute error", "The average miss."),
    "pinball": MetricWords("Pinball loss", "The average miss, weighted to suit the quantile."),
    "r2": MetricWords("R²", "The share of variance explained.", "higher"),
    "auc": MetricWords("AUC", "How often a positive outscores a negative.", "higher"),
    "average_precision": MetricWords(
        "Average precision", "Precision, over all thresholds.", "higher"
    ),
    "error": MetricWords("Error rate", "The share classed wrongly."),
    "accuracy": MetricWords("Accuracy", "The share classed rightly.", "higher"),
    "balanced_error": MetricWords("Balanced error rate", "The error rate, with classes equal."),
    "f1": MetricWords("F1 score", "Precision and recall in one figure.", "higher"),
}
_ABBREVIATIONS = {"lad": "least absolute deviations"}


def family_name(family: str) -> str:
    return _ABBREVIATIONS.get(family, family).replace("_", " ").capitalize()


def number(value: float | None, digits: int = 3) -> str:
    """To so many significant digits, written out where that is easy to read."""
    if not value:
        return "–" if value is None else "0"
    mantissa, _, power = f"{value:.{digits - 1}e}".partition("e")
    if -4 <= (exponent := int(power)) < 7:
        text = f"{float(f'{mantissa}e{power}'):,.{max(digits - 1 - exponent, 0)}f}"
    else:
        text = f"{mantissa}×{power_of_ten(exponent)}"
    return text.replace("-", "−")


def power_of_ten(exponent: int) -> str:
    return f"10{str(exponent).translate(_RAISED)}"


def count(value: float) -> str:
    """Of rows, or of their weights."""
    return f"{value:,.0f}" if value == round(value) and value < 1e12 else number(value)


def percent(share: float | None) -> str:
    """Never rounded to none or to all."""
    if share is None:
        return "–"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def typed(label: Label) -> str:
    """A name or a label as the caller wrote it."""
    text = str(label).lower() if isinstance(label, bool) else str(label)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def setting(key: str, value: float) -> str:
    if key == "degree":
        return f"degree\N{NO-BREAK SPACE}{value}"
    shown = number(value, len(f"{value:.2e}".partition("e")[0].replace(".", "").rstrip("0")))
    return f"{'σ' if key == 'sigma' else 'λ'} = {shown}".replace(" ", "\N{NO-BREAK SPACE}")


def settings(candidate: Hyperparameters, without: str | None = None) -> str:
    values = {key: getattr(candidate, key) for key in ("lambda_", "sigma", "degree")}
    return ", ".join(setting(k, v) for k, v in values.items() if v is not None and k != without)
