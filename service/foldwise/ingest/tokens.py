"""Number the distinct words that a scan set aside, with Arrow's hash table."""

import pyarrow as pa

from foldwise.data.arrays import Ints
from foldwise.data.table import Spellings
from foldwise.ingest.scanning import WORD, Bytes


def as_tokens(text: Bytes, ends: Ints) -> pa.Array:
    # Copies, so that the room which was set aside for the worst case is given back.
    buffers = [None, pa.py_buffer(ends.copy()), pa.py_buffer(text[: ends[-1]].copy())]
    return pa.Array.from_buffers(pa.large_binary(), len(ends) - 1, buffers)


def number_words(tokens: list[pa.Array], spellings: Spellings) -> pa.Array:
    """The distinct tokens. Each WORD in `spellings` becomes its token's number, from 1."""
    distinct = pa.chunked_array(tokens).dictionary_encode().combine_chunks()
    spellings[spellings == WORD] = distinct.indices.to_numpy() + 1
    return distinct.dictionary
