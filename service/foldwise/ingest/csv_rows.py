"""The rows below a CSV file's header, split by Arrow.

Every cell is read as text and then cast, since any column may turn out to hold labels, in which
007 is not 7. Arrow forgives bad quotes and names no lines, so an irregular file goes through the
`csv` module first.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from foldwise import memory
from foldwise.data.arrays import Floats
from foldwise.data.table import Spellings
from foldwise.errors import UnparseableError, UnusableError
from foldwise.ingest.bounds import CELL_BYTES, check_shape, count_of
from foldwise.ingest.cells import read_texts
from foldwise.ingest.words import Speller
from foldwise.limits import Limits
from foldwise.parallel import core_count, parallel_map
from foldwise.wording import counted

_BLOCK_BYTES = 2**21
_BLOCK_BYTES_A_COLUMN = 2**11  # Arrow pays for each column of each block.
_BLOCKS_AT_ONCE = 8
_ONE_BLOCK = 2**31 - 1
_CELLS_AT_ONCE = 2**16
_TAIL_BYTES = 2**10
_TILES_AT_ONCE = 32
_BYTES_A_COLUMN, _BYTES_A_CORE = 12 * 2**10, 16 * 2**20  # What Arrow takes beside the cells.

# The limit on a cell belongs to the module, so raising it on a copy leaves other users' alone.
_spec = find_spec("_csv")
assert _spec
assert _spec.loader
own_csv = module_from_spec(_spec)
_spec.loader.exec_module(own_csv)
own_csv.field_size_limit(2**24)


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal_mark: str | None
    width: int
    padded_width: int  # With any empty cells that rows end in.
    header_bytes: int
    is_double_spaced: bool  # Otherwise a blank line is a row, as it is in a spreadsheet.


def lines_of(text: bytes, limits: Limits, pointer: str) -> Iterator[str]:
    for line in io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""):
        if len(line) > limits.max_columns:  # Half may be decimal commas, or in quotes.
            check_shape(0, max(map(line.count, ",;|\t")) // 2, limits, pointer)
        yield line


def read_rows(
    text: bytes, layout: Layout, words: Speller, limits: Limits, pointer: str
) -> tuple[Floats, Spellings]:
    start = layout.header_bytes
    blank_end = re.search(rb"(?:\A|[\r\n])([\r\n ]*)\Z", memoryview(text)[start:][-_TAIL_BYTES:])
    end = len(text) - (len(blank_end[1]) if blank_end else 0)
    breaks = [count_of(own, memoryview(text)[start : end - 1]) for own in b"\n\r" if own in text]
    check_shape(line_count := max(breaks, default=0), layout.width, limits, pointer)
    memory.hold(CELL_BYTES * (line_count + 1) * layout.width)

    shape = sum(breaks) + 1, layout.width  # Pages that are never written take no memory.
    values, spellings, top = np.empty(shape), np.zeros(shape, np.int32), 0
    has_spaces = text.find(b" ", start) >= 0 or text.find(b"\t", start) >= 0
    for table in _tables(text, end, layout, limits, pointer):
        rows = slice(top, top := top + table.num_rows)
        check_shape(top, layout.width, limits, pointer)
        _read_cells(table, layout, words, values[rows], spellings[rows], trims=has_spaces)
        del table
    if end > _BLOCK_BYTES:
        pa.mimalloc_memory_pool().release_unused()
    return values[:top], spellings[:top]


def _tables(
    text: bytes, end: int, layout: Layout, limits: Limits, pointer: str
) -> Iterator[pa.Table]:
    """A few blocks at a time, so that Arrow uses the same memory again for the next."""
    start, width = layout.header_bytes, layout.padded_width
    block_bytes = max(_BLOCK_BYTES, _BLOCK_BYTES_A_COLUMN * width)
    while start < end:
        stop = _row_end(text, start, start + _BLOCKS_AT_ONCE * block_bytes, end)
        piece, table = memoryview(text)[start:stop], None
        has_quotes = text.find(b'"', start, stop) >= 0
        with memory.borrowing(_bytes_in_arrow(piece, layout, block_bytes)):
            if not has_quotes or _are_quotes_regular(piece, layout.separator, block_bytes):
                with suppress(pa.ArrowInvalid):
                    table = _split(piece, layout, block_bytes, has_quotes)
            if table is None or any(map(_is_used, table.columns[layout.width :])):
                break
            yield table
        start = stop
    else:
        return
    rest, table = memoryview(text)[start:end], None
    ends = [text.count(own, 0, start) for own in (b"\n", b"\r", b"\r\n")]
    with memory.borrowing(2 * _bytes_in_arrow(rest, layout, block_bytes) + 2 * len(rest)):
        tidy = _tidied(rest, ends[0] + ends[1] - ends[2], layout, limits, pointer)
        if tidy:
            yield _split(tidy, layout, _ONE_BLOCK, has_quotes=True)


def _row_end(text: bytes, start: int, near: int, end: int) -> int:
    """After the first line feed from `near` on that is outside quotes."""
    quotes = 0
    while stop := text.find(b"\n", near, end) + 1:
        if text.find(b'"', start, stop) >= 0:
            quotes += count_of(ord('"'), memoryview(text)[start:stop])
        if quotes % 2 == 0:
            return stop
        if (closing := text.find(b'"', stop, end)) < 0:
            break
        start = near = closing
    return end


def _bytes_in_arrow(piece: memoryview, layout: Layout, block_bytes: int) -> int:
    cells = (max(count_of(own, piece) for own in b"\n\r") + 1) * layout.padded_width
    in_hand = min(8 * len(piece), core_count() * max(_BYTES_A_CORE, 2 * block_bytes))
    return len(piece) + 4 * cells + _BYTES_A_COLUMN * layout.padded_width + in_hand


def _split(body: memoryview, layout: Layout, block_bytes: int, has_quotes: bool) -> pa.Table:
    kinds = dict.fromkeys(map(str, range(layout.padded_width)), pa.string())
    return pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            use_threads=core_count() > 1 and len(body) > block_bytes,
            block_size=block_bytes,
            column_names=list(kinds),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=layout.separator,
            newlines_in_values=has_quotes,
            ignore_empty_lines=layout.is_double_spaced,
        ),
        pyarrow.csv.ConvertOptions(check_utf8=False, column_types=kinds),
        # Each column first reserves its whole block, and glibc never reuses that address space.
        memory_pool=pa.mimalloc_memory_pool(),
    )


def _is_used(column: pa.ChunkedArray) -> bool:
    return bool(pc.any(pc.not_equal(column, "")).as_py())


def _are_quotes_regular(body: memoryview, separator: str, block_bytes: int) -> bool:
    """Whether quotes come in pairs, each with a cell's edge or another quote on its outside."""
    characters, seen = np.frombuffer(body, np.uint8), 0
    edges = list(f'{separator}"\r\n'.encode())
    for start in range(0, len(body), block_bytes):
        block = characters[start : start + block_bytes]
        quotes = start + np.flatnonzero(block == ord('"'))
        beside = np.append(quotes[seen % 2 :: 2] - 1, quotes[1 - seen % 2 :: 2] + 1)
        if (seen := seen + len(quotes)) % 2 and block[-1] == ord("\r"):
            return False  # Arrow loses the LF of a quoted CRLF that two blocks share.
        if not np.isin(characters.take(beside, mode="clip"), edges).all():
            return False
    return seen % 2 == 0


def _tidied(
    text: memoryview, lines_above: int, layout: Layout, limits: Limits, pointer: str
) -> memoryview:
    """The rows as RFC 4180 has them, or an error that names a line."""
    spaces_after_quote = rf'("(?<!"")(?:"")*+) +(?![^{layout.separator}\r\n])'.encode()
    body = re.sub(spaces_after_quote, rb"\1", text)
    reader = own_csv.reader(
        lines_of(body, limits, pointer),
        delimiter=layout.separator,
        skipinitialspace=True,
        strict=True,
    )
    tidy = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
    writer = csv.writer(tidy, delimiter=layout.separator)
    line = lines_above + 1
    try:
        for row in reader:
            fits = len(row) in (layout.width, layout.padded_width)
            if any(map(str.strip, row[layout.width if fits else 0 :])):
                detail = (
                    f"Line {line} has {counted(len(row), 'cell')}, but the header names "
                    f"{layout.width:,}. Give every line one cell for each column, with quotes "
                    f"around any that holds {layout.separator!r}."
                )
                raise UnusableError("ragged_row", detail, pointer)
            if fits or len(row) > 1 or not layout.is_double_spaced:
                row.extend([""] * (layout.padded_width - len(row)))
                writer.writerow(row[: layout.padded_width])
            line = lines_above + reader.line_num + 1
    except own_csv.Error:
        detail = (
            f"A quote on line {line} is never closed, or closes before its cell ends. "
            'Inside a quoted cell, write a quote as "".'
        )
        raise UnparseableError("invalid_file", detail, pointer) from None
    return tidy.detach().getbuffer()


def _read_cells(
    table: pa.Table,
    layout: Layout,
    words: Speller,
    values: Floats,
    spellings: Spellings,
    *,
    trims: bool,
) -> None:
    tiles, top = [], 0
    for batch in filter(len, table.to_batches()):
        columns, step = batch.columns[: layout.width], max(_CELLS_AT_ONCE // len(batch), 1)
        for left in range(0, len(columns), step):
            tiles.append((np.s_[top : top + len(batch), left : left + step], columns))
        top += len(batch)

    def read(tile: tuple[tuple[slice, slice], list[pa.Array]]) -> pa.StringArray:
        place, columns = tile
        texts = pa.concat_arrays(columns[place[1]])
        texts = pc.ascii_trim(texts, " \t") if trims else texts
        numbers, own, found = read_texts(texts, layout.decimal_mark, quoted=False)
        values[place] = numbers.reshape(-1, len(columns[0])).T
        if own.any():  # Pages of zeros that are never written take no memory.
            spellings[place] = own.reshape(-1, len(columns[0])).T
        return found

    for start in range(0, len(tiles), _TILES_AT_ONCE):
        some = tiles[start : start + _TILES_AT_ONCE]
        for (place, _), found in zip(some, parallel_map(read, some), strict=True):
            words.adopt(spellings[place], found)
