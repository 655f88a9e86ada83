"""Predictions as CSV, with a row for each input row."""

import csv
import io
import re
from collections.abc import Sequence

from foldwise.fields import Label
from foldwise.model.document import ModelDocument
from foldwise.schemas.predictions import Predictions

# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)([\t\r\n]|\s*[-+=@－＋＝＠])")


def predictions_csv(predictions: Predictions, model: ModelDocument) -> str:
    labels = predictions.labels
    columns: dict[str, Sequence[Label] | None] = {
        "prediction": predictions.values if labels is None else list(map(_cell, labels))
    }
    if predictions.scores and model.classes:
        classes = model.classes.labels
        names = [f"score_{label}" for label in classes] if len(classes) > 2 else ["score"]
        columns |= zip(names, zip(*predictions.scores, strict=True), strict=True)
    if predictions.probabilities and predictions.classes:
        names = [f"probability_{_spelled(label)}" for label in predictions.classes]
        columns |= zip(names, zip(*predictions.probabilities, strict=True), strict=True)
    columns |= {"low": predictions.low, "high": predictions.high, "spread": predictions.spread}
    filled = {name: column for name, column in columns.items() if column is not None}
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(filled)
    writer.writerows(zip(*filled.values(), strict=True))
    return text.getvalue()


def _spelled(label: Label) -> Label:
    return str(label).lower() if isinstance(label, bool) else label


def _cell(label: Label) -> Label:
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else _spelled(label)
