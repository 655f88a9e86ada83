"""Cells on their way to a table: plain numbers as floats, and everything else as numbered words."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from foldwise.data.arrays import Floats
from foldwise.data.table import Form, Label, Mark, Spellings
from foldwise.fields import Notice
from foldwise.ingest.words import Speller, Words

EXACT_INTEGERS = 2**53  # From here on, a float cannot tell an id from the next.

_NUMBER = r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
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
    """Values, spellings and words. A number stays a word unless `spelled` can write it again."""
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[: len(texts) + 1].astype(np.intp)
    if mark == ",":
        content = pa.py_buffer(content.to_pybytes().translate(_SWAP_MARKS))
    characters = np.frombuffer(content or b"\0", np.uint8)

    def digit_at(places: NDArray[np.intp]) -> NDArray[np.uint8]:
        return characters.take(places, mode="clip") - np.uint8(ord("0"))

    # A glance at each end of a cell sets aside words, and codes such as 007.
    is_filled = ends[1:] > ends[:-1]
    starts = ends[:-1] + (characters.take(ends[:-1], mode="clip") == ord("-"))
    first, second, last = digit_at(starts), digit_at(starts + 1), digit_at(ends[1:] - 1)
    is_code = (first == 0) & (second < 10) & (starts + 1 < ends[1:])
    is_plain = is_filled & (first < 10) & (last < 10) & ~is_code
    numerals = pa.StringArray.from_buffers(len(texts), offsets, content)
    values = _as_floats(numerals, is_plain)

    points = np.asarray(pc.find_substring(numerals, "."))
    has_point, has_exponent = points >= 0, np.zeros(len(texts), np.bool_)
    exponents = np.flatnonzero(characters[: ends[-1]] | 0x20 == ord("e"))
    has_exponent[ends.searchsorted(exponents, side="right") - 1] = True
    # 12E3 may be a code too, and a label sent as a JSON string must come back as it was.
    is_integer = ~has_point & ~has_exponent & (abs(values) < EXACT_INTEGERS)
    is_decimal = has_point & np.isfinite(values) & ~(has_exponent & quoted)
    is_plain = is_integer | (is_decimal & (mark is not None))

    spellings = is_plain * np.int32(-quoted)
    padded = np.flatnonzero(is_plain & has_point & ~has_exponent & (last == 0))
    spellings[padded] -= 2 * np.minimum(ends[padded + 1] - ends[padded] - points[padded] - 1, 30)
    rest = np.flatnonzero(is_filled & ~is_plain)
    words = texts.take(rest).dictionary_encode()
    values[rest], spellings[rest] = np.nan, np.asarray(words.indices) + 1
    return values, spellings, words.dictionary


def _as_floats(texts: pa.StringArray, wanted: NDArray[np.bool_]) -> Floats:
    """NaN where a cell is not wanted, or is no number."""
    validity = pa.py_buffer(np.packbits(wanted, bitorder="little"))
    texts = pa.StringArray.from_buffers(len(texts), *texts.buffers()[1:], validity)
    try:
        numbers = texts.cast(pa.float64())
    except pa.ArrowInvalid:  # Dates, say. Matching first would take thrice as long as the cast.
        numbers = pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None)
        numbers = numbers.cast(pa.float64())
    values: Floats = numbers.to_numpy(zero_copy_only=False, writable=True)
    return values
