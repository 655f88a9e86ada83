"""Cells on their way to a table: plain numbers as floats, and everything else as numbered words."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from foldwise.data.arrays import Floats
from foldwise.data.table import Form, Label, Mark, Spellings
from foldwise.fields import Notice
from foldwise.ingest.numerals import EXACT_INTEGERS, WORD, read_numerals
from foldwise.ingest.words import Speller, Words

_FLOAT, _INTEGER, _TEXT, _WORD = range(4)
_TYPES = {float: _FLOAT, type(None): _FLOAT, int: _INTEGER, str: _TEXT, bool: _WORD}


@dataclass
class Cells:
    """A dataset whose plain numbers have been read, and whose words have not."""

    names: list[str]
    values: Floats  # rows × columns, NaN where a cell is empty or a word.
    spellings: Spellings  # rows × columns.
    words: Words
    form: Form
    decimal_mark: Mark | None = None  # By which its plain numbers were read.
    default_target: str | None = None
    notices: list[Notice] = field(default_factory=list)
    is_mark_assumed: bool = False  # From the separator, since no number showed it.
    ticks: dict[str, int] = field(default_factory=dict)  # For each duration, as in `Notation`.
    index_names: tuple[str, ...] = ()
    empty_rows: tuple[int, ...] = ()


def read_scalars(
    scalars: Iterable[Label | None], words: Speller, mark: str = "."
) -> tuple[Floats, Spellings]:
    """Cells of JSON's types. `mark` is the decimal mark of numbers written as strings."""
    cells = np.fromiter(scalars, object)
    types = np.frombuffer(bytearray(map(_TYPES.__getitem__, map(type, cells))), np.uint8)
    integers = np.flatnonzero(types == _INTEGER)
    types[integers[abs(cells[integers]) >= EXACT_INTEGERS]] = _WORD
    spellings = np.zeros(len(cells), np.int32)
    spellings[types == _WORD] = words.of(cells[types == _WORD])
    texts = cells[is_text := types == _TEXT]
    cells[types >= _TEXT] = np.nan
    values = cells.astype(np.float64)
    if len(texts):
        values[is_text], own, found = read_texts(pa.array(texts, pa.string()), mark, quoted=True)
        words.adopt(own, found)
        spellings[is_text] = own
    return values, spellings


def read_texts(
    texts: pa.StringArray, mark: str | None, *, quoted: bool
) -> tuple[Floats, Spellings, pa.StringArray]:
    """Values, spellings and words."""
    values, spellings = read_numerals(texts, mark, quoted=quoted)
    rest = np.flatnonzero(spellings == WORD)
    words = texts.take(rest).dictionary_encode()
    spellings[rest] = np.asarray(words.indices) + 1
    return values, spellings, words.dictionary
