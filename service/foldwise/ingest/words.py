"""The cells that are not plain numbers, each kept once.

A Python string takes some sixty bytes beside its text, and numbering it in a dictionary a hundred
more. So past the first few, text stays in Arrow.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from foldwise import memory
from foldwise.data.arrays import blocks
from foldwise.data.table import Label, Spellings

_FEW = 50_000
_IN_BULK = 2**30  # Until `finish`, spellings from here on count among the texts in Arrow.
_BUCKETS = 16
_SLACK = 2  # The allocator keeps the gaps between chunks.
_OBJECT_BYTES, _HASHED_BYTES = 200, 100  # For a word in Python; and in Arrow's hash table.
# From bytes of our own, so that importing this does not start Arrow's allocator.
_NO_TEXTS = pa.LargeStringArray.from_buffers(0, pa.py_buffer(bytes(8)), pa.py_buffer(b""))


class Words(Sequence[Label]):
    """The texts in `bulk`, then the `others`."""

    def __init__(self, others: list[Label], bulk: pa.LargeStringArray = _NO_TEXTS) -> None:
        self.bulk, self.others = bulk, others
        self._first_other = len(bulk)

    @classmethod
    def of(cls, words: Sequence[Label]) -> "Words":
        """A copy, to which others can be added."""
        return cls([*words.others], words.bulk) if isinstance(words, cls) else cls([*words])

    @property
    def nbytes(self) -> int:
        in_bulk: int = self.bulk.nbytes if self._first_other else 0
        return in_bulk + _OBJECT_BYTES * len(self.others)

    def __len__(self) -> int:
        return self._first_other + len(self.others)

    def __getitem__(self, index: Any) -> Any:
        if index < self._first_other:
            return self.bulk[index].as_py()
        return self.others[index - self._first_other]

    def batches(self) -> Iterator[list[Label]]:
        for start in range(0, self._first_other, _FEW):
            yield self.bulk.slice(start, _FEW).to_pylist()
        for start in range(0, len(self.others), _FEW):
            yield self.others[start : start + _FEW]


class Numbering(dict[Any, int]):
    """Counts from 1, in the order in which things are first seen."""

    def __missing__(self, key: Label) -> int:
        self[key] = len(self) + 1
        return len(self)

    def of(self, keys: Iterable[Label]) -> Spellings:
        return np.fromiter(map(self.__getitem__, keys), np.int32)


class Speller:
    """Gives words their spellings, which are provisional until `finish`."""

    def __init__(self) -> None:
        self._few = Numbering()
        self._chunks: list[pa.Array] = []  # These may repeat a word.
        self._chunked = self._held = 0

    def of(self, words: Iterable[Label]) -> Spellings:
        known, spellings = len(self._few), self._few.of(words)
        self._hold(_OBJECT_BYTES * (len(self._few) - known))
        return spellings

    def adopt(self, spellings: Spellings, texts: pa.StringArray) -> None:
        """Renumber spellings that count among their own `texts`."""
        if not len(texts):
            return
        is_word = spellings > 0
        if len(self._few) < _FEW:
            known = len(self._few)
            spellings[is_word] = self.of(texts.to_pylist())[spellings[is_word] - 1]
            self._hold(texts.get_total_buffer_size() * (len(self._few) - known) // len(texts))
            return
        spellings[is_word] += _IN_BULK + self._chunked - 1
        self._chunks.append(texts)
        self._chunked += len(texts)
        self._hold(_SLACK * texts.get_total_buffer_size())

    def finish(self, spellings: Spellings) -> Words:
        """Settles all the spellings that were given out, in place."""
        words = self._merged(spellings) if self._chunks else Words([*self._few])
        memory.release(self._held)
        memory.hold(words.nbytes)
        return words

    def _hold(self, size: int) -> None:
        memory.hold(size)
        self._held += size

    def _merged(self, spellings: Spellings) -> Words:
        is_text = np.array([type(word) is str for word in self._few])
        others = [word for word in self._few if type(word) is not str]
        self._chunks.append(pa.array([w for w in self._few if type(w) is str], pa.string()))
        with memory.borrowing(self._held + 24 * self._chunked):
            bulk, numbers = _distinct(self._chunks)
        of_few = np.zeros(len(self._few) + 1, np.int32)
        of_few[1:][is_text] = numbers[self._chunked :]
        of_few[1:][~is_text] = len(bulk) + 1 + np.arange(len(others))
        for part in blocks(*spellings.shape):
            own = spellings[part]
            in_bulk, in_few = own >= _IN_BULK, (own > 0) & (own < _IN_BULK)
            own[in_bulk], own[in_few] = numbers[own[in_bulk] - _IN_BULK], of_few[own[in_few]]
        return Words(others, bulk)


def _distinct(chunks: list[pa.Array]) -> tuple[pa.LargeStringArray, Spellings]:
    """The distinct texts, and each text's number among them. Empties `chunks`.

    Arrow's hash table dwarfs short texts, so it gets a bucket of them at a time.
    """
    buckets = np.concatenate([_bucket_of(chunk) for chunk in chunks])
    texts, numbers = pa.chunked_array(chunks), np.empty(len(buckets), np.int32)
    found: list[pa.Array] = []
    chunks.clear()
    for bucket in range(_BUCKETS):
        is_inside = buckets == bucket
        share = float(is_inside.mean())
        memory.need(share * (_HASHED_BYTES * len(texts) + 3 * texts.nbytes))
        own = texts.filter(is_inside).cast(pa.large_string()).combine_chunks().dictionary_encode()
        numbers[is_inside] = np.asarray(own.indices) + 1 + sum(map(len, found))
        found.append(own.dictionary)
    del texts
    return pa.concat_arrays(found), numbers


def _bucket_of(texts: pa.StringArray) -> Any:
    """By a few bytes of each text, none of which is empty."""
    _, offsets, content = texts.buffers()
    ends = np.frombuffer(offsets, np.int32)[: len(texts) + 1]
    characters, last = np.frombuffer(content or b"", np.uint8), ends[1:] - 1
    middle = ends[:-1] + (last - ends[:-1]) // 2
    return (characters[last] + 3 * characters[middle] + 7 * characters[ends[:-1]]) % _BUCKETS
