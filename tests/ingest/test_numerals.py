"""The compiled reader of numbers, against a regular expression and Python's own `float`."""

import math
import random
import re

import pyarrow as pa
import pytest

from foldwise.data.table import spelled
from foldwise.ingest.numerals import WORD, read_numerals


def texts(count):
    draw = random.Random(0)
    for _ in range(count):
        yield "".join(draw.choices("00112359..,-+eE xé", k=draw.randrange(7)))
        whole = draw.choice(["", "-"]) + str(draw.randrange(10 ** draw.randrange(1, 22)))
        decimals = draw.choice(".,") + "".join(draw.choices("0123456789", k=draw.randrange(1, 25)))
        yield whole + draw.choice(["", decimals]) + draw.choice(["", "", "e5", "E-300", "e+999"])


def plain_number(text, mark, quoted):
    if re.fullmatch(r"-?(0|[1-9]\d*)", text):
        return float(text) if abs(int(text)) < 2**53 else None
    exponent = "" if quoted else r"([eE][-+]?\d+)?"
    if mark and re.fullmatch(rf"-?(0|[1-9]\d*)[{mark}]\d+{exponent}", text):
        return number if math.isfinite(number := float(text.replace(",", "."))) else None
    return None


@pytest.mark.parametrize("mark", [".", ",", None])
@pytest.mark.parametrize("quoted", [False, True])
def test_plain_numbers_are_read_to_the_last_bit(mark, quoted):
    cells = list(texts(10_000))
    found = read_numerals(pa.array(cells), mark, quoted=quoted)
    for text, value, spelling in zip(cells, *(own.tolist() for own in found), strict=True):
        if (expected := plain_number(text, mark, quoted)) is None:
            assert (math.isnan(value), spelling) == (True, WORD if text else 0), text
        else:
            assert value.hex() == expected.hex(), text
            if len(text) < 15 and re.fullmatch(r"-?[1-9][\d.]*", text):
                assert str(spelled(value, spelling)) == text
