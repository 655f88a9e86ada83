"""Set words aside during a scan, then give those of all its pieces one numbering."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from foldwise.data.arrays import Ints
from foldwise.data.table import Spellings
from foldwise.ingest.scan.basics import Bytes, byte_at, compiled, inlined
from foldwise.parallel import parallel_map

Tokens = tuple[Bytes, Ints]  # Laid out as Arrow does: the bytes end to end, and the offsets.
# The same, then the latest token for each hash, followed by the count of tokens.
Room = tuple[Bytes, Ints, NDArray[np.int32]]

_RECENT_TOKENS = 2**12


@compiled
def room_for_tokens(byte_count: int, most: int) -> Room:
    ends = np.empty(most + 1, np.int64)
    ends[0] = 0
    return np.empty(byte_count, np.uint8), ends, np.zeros(_RECENT_TOKENS + 1, np.int32)


@inlined
def token_number(text: Bytes, start: int, end: int, room: Room) -> int:
    """Set these bytes aside, unless they were seen lately. Tokens count from 1."""
    kept, ends, recent = room
    slot = end - start
    for at in range(start, end):
        slot = 31 * slot + byte_at(text, at)
    slot &= _RECENT_TOKENS - 1
    number = int(recent[slot])
    if number and ends[number] - ends[number - 1] == end - start:
        at, shift = start, ends[number] - end
        while at < end and byte_at(text, at) == byte_at(kept, at + shift):
            at += 1
        if at == end:
            return number
    number = recent[slot] = recent[-1] = int(recent[-1]) + 1
    shift = ends[number - 1] - start
    for at in range(start, end):
        kept[np.uint64(at + shift)] = byte_at(text, at)
    ends[number] = end + shift
    return number


@compiled
def tokens_in(room: Room) -> Tokens:
    """Copies, so that the room which was set aside for the worst case is given back."""
    kept, ends, recent = room
    return kept[: ends[recent[-1]]].copy(), ends[: recent[-1] + 1].copy()


def as_arrow(tokens: Tokens) -> pa.Array:
    text, ends = tokens
    buffers = [None, pa.py_buffer(ends), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.large_binary(), len(ends) - 1, buffers)


def number_words(pieces: Sequence[tuple[Tokens, Spellings]]) -> pa.Array:
    """The distinct tokens. Each piece's spellings are changed to count among those, from 1."""
    pieces = [(tokens, spellings) for tokens, spellings in pieces if len(tokens[1]) > 1]
    if not pieces:
        return pa.nulls(0, pa.large_binary())
    distinct = pa.concat_arrays([as_arrow(tokens) for tokens, _ in pieces]).dictionary_encode()
    counts = [len(ends) - 1 for (_, ends), _ in pieces]
    numbers = np.split(distinct.indices.to_numpy() + 1, np.cumsum(counts))
    parallel_map(lambda at: _renumber(pieces[at][1].reshape(-1), numbers[at]), range(len(pieces)))
    return distinct.dictionary


@compiled
def _renumber(spellings: Spellings, numbers: NDArray[np.int32]) -> None:
    for cell, spelling in enumerate(spellings):
        if spelling > 0:
            spellings[cell] = numbers[spelling - 1]
