"""Predictions as JSON or CSV, a block of rows at a time."""

import re
from collections.abc import Iterator
from operator import add

import msgspec
import numpy as np

from foldwise.data.arrays import blocks
from foldwise.fields import Label
from foldwise.model.predicted import Predicted

# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![-+]?\d+(\.\d+)?(e-?\d+)?\Z)([\t\r\n]|\s*[-+=@－＋＝＠])")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # Some spreadsheets part cells at ; or a tab.
_SMALL = 2**12
_encode = msgspec.json.Encoder(
    enc_hook=lambda own: own.tolist() if isinstance(own, np.ndarray) else dict(own)
).encode


def predictions_json(predicted: Predicted) -> Iterator[bytes]:
    fields = predicted.fields()
    if predicted.scores.values.size <= _SMALL:
        yield _encode(fields)
        return
    for index, (key, field) in enumerate(fields.items()):
        yield b"%c%b:" % (b"," if index else b"{", _encode(key))
        if isinstance(field, np.ndarray) and len(field):
            for part in blocks(len(field), field[:1].size):
                yield (b"," if part.start else b"[") + _encode(field[part])[1:-1]
            yield b"]"
        else:
            yield _encode(field)
    yield b"}"


def predictions_csv(predicted: Predicted) -> Iterator[bytes]:
    """A header, and then a line for each input row."""
    (values, spread, labels, chances), classes = predicted.scores, predicted.classes or []
    names = [_spelled(label) for label in classes]
    headings = [f"score_{name}" for name in names] if len(names) > 2 else ["score"] * bool(names)
    headings += [] if chances is None else [f"probability_{name}" for name in names]
    extras = dict(zip(("low", "high", "spread"), (*predicted.bounds, spread), strict=True))
    headings += [name for name, own in extras.items() if own is not None]
    yield ",".join(map(_cell, ["prediction", *headings])).encode() + b"\n"

    columns = [own for own in (values, chances, *extras.values()) if own is not None]
    starts = np.array([f"{_cell(name)},".encode() for name in names], object)
    for part in blocks(values.shape[1], 1 + len(headings)):
        numbers = np.vstack([own[..., part] for own in columns]).T
        # JSON's shortest numbers are CSV's too, and msgspec writes them ten times as fast as repr.
        if numbers.shape[1] == 1:
            lines = _encode(numbers[:, 0])[1:-1].split(b",")
        else:
            lines = _encode(numbers)[2:-2].split(b"],[")
        yield b"\n".join(lines if labels is None else map(add, starts[labels[part]], lines)) + b"\n"


def _spelled(label: Label) -> str:
    return label if isinstance(label, str) else _encode(label).decode()


def _cell(text: str) -> str:
    text = f"'{text}" if _FORMULA.match(text) else text
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
