"""A text file as UTF-8, from the encoding that a request names or the likeliest one."""

import re
from codecs import BOM_UTF8

import charset_normalizer
import numpy as np

from foldwise import memory
from foldwise.errors import UnsupportedFormatError, quoted
from foldwise.fields import Notice, notice

_NAME_ENCODING = "To say how it is encoded, set 'encoding', such as to utf-8, cp1250 or shift_jis."


def as_utf8(content: bytes, encoding: str | None, pointer: str) -> tuple[bytes, list[Notice]]:
    # Python widens a whole string to suit its widest character.
    memory.need(len(content) * (1 if content.isascii() and not encoding else 6))
    if encoding:
        text = content.decode(encoding, "replace").removeprefix("\ufeff").encode(errors="replace")
        problem = f"Some bytes are not {quoted(encoding)} text, and were read as \ufffd"
        return text, _encoding_notices(text, "\ufffd".encode(), problem)
    # A table is not prose, and judged as prose "5 €" is misread. So the sample is next to nothing.
    found = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        preemptive_behaviour=False,
    ).best()
    if found is None:
        detail = f"The file is not Parquet, xlsx, or text in a usual encoding. {_NAME_ENCODING}"
        raise UnsupportedFormatError("unsupported_file", detail, pointer)
    if found.encoding == "utf_8":
        return content.removeprefix(BOM_UTF8), []
    if found.encoding != "cp1252":
        return found.output(), []
    problem = "The file is not valid UTF-8, so it was read as Windows-1252"
    return found.output(), _encoding_notices(found.output(), rb"[\x80-\xff]", problem)


def _encoding_notices(text: bytes, doubtful: bytes, problem: str) -> list[Notice]:
    if not (found := re.search(doubtful, text)):
        return []
    at, edge = found.start(), rb'[,;|\t\r\n"]'
    cell = re.split(edge, text[max(at - 30, 0) : at])[-1] + re.split(edge, text[at : at + 30])[0]
    message = (
        f"{problem}, as in {quoted(cell.decode(errors='ignore'))}. Check that. {_NAME_ENCODING}"
    )
    return [notice("encoding_in_doubt", message)]
