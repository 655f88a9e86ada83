"""LAPACK and BLAS routines that NumPy lacks, called so that other threads can run meanwhile.

SciPy's Python wrappers hold the GIL; its Cython entry points, reached through ctypes, do not.
Fortran reads a row-major array as its transpose, so its lower triangle is NumPy's upper one.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from foldwise.data.arrays import Floats, Ints

_BLOCK = 64


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _pointer(argument: object) -> object:
    if isinstance(argument, np.ndarray):
        assert argument.flags.c_contiguous
        return argument.ctypes.data
    if isinstance(argument, int):
        return ctypes.byref(ctypes.c_int(argument))
    return ctypes.byref(ctypes.c_double(argument)) if isinstance(argument, float) else argument


def _lapack(name: str, *arguments: object) -> int:
    info = ctypes.c_int()
    _routine("lapack", name, len(arguments) + 1)(*map(_pointer, arguments), ctypes.byref(info))
    assert info.value >= 0, f"{name} rejected argument {-info.value}"
    return info.value


def _workspace(size: int) -> tuple[Floats, int]:
    work = np.empty((size + _BLOCK + 1) * _BLOCK)
    return work, len(work)


class Tridiagonal:
    """A symmetric matrix as Q T Qᵀ, at a third of the cost of its eigenvectors. Overwrites it."""

    def __init__(self, matrix: Floats) -> None:
        size = len(matrix)
        self.diagonal, self.off_diagonal, self._scales = np.zeros((3, size))
        self._reflectors = matrix
        outputs = self.diagonal, self.off_diagonal, self._scales
        _lapack("dsytrd", b"L", size, matrix, size, *outputs, *_workspace(size))

    def rotate(self, vectors: Floats, *, back: bool) -> Floats:
        """Qᵀv for each row v, or Qv if `back`."""
        count, size = vectors.shape
        rotated = vectors.copy()
        mode = b"L", b"L", b"N" if back else b"T", size, count
        _lapack(
            "dormtr", *mode, self._reflectors, size, self._scales, rotated, size, *_workspace(count)
        )
        return rotated

    def q_transposed(self) -> Floats:
        q, size = self._reflectors.copy(), len(self.diagonal)
        _lapack("dorgtr", b"L", size, q, size, self._scales, *_workspace(size))
        return q


def solve_definite(matrix: Floats, vectors: Floats) -> Floats:
    """matrix⁻¹v for each row v, or NaN if it is not positive definite. Overwrites `matrix`."""
    count, size = vectors.shape
    solved = vectors.copy()
    failed = _lapack("dposv", b"L", size, count, matrix, size, solved, size)
    return solved * np.nan if failed else solved


def pivoted_whitener(matrix: Floats, tolerance: float) -> tuple[Ints, Floats]:
    """Independent rows of a semi-definite matrix A, and upper-triangular W with WᵀAW = I there."""
    size = len(matrix)
    pivots, rank = np.zeros(size, dtype=np.intc), np.zeros(1, dtype=np.intc)
    _lapack("dpstrf", b"L", size, matrix, size, pivots, rank, tolerance, np.empty(2 * size))
    kept = int(rank[0])
    whitener = np.triu(matrix[:kept, :kept])
    _lapack("dtrtri", b"L", b"N", kept, whitener, kept)
    return pivots[:kept].astype(np.int64) - 1, whitener


def invert_factored(matrix: Floats) -> None:
    """After `solve_definite`, puts the inverse in the upper triangle of its matrix."""
    _lapack("dpotri", b"L", len(matrix), matrix, len(matrix))


def times_upper(rows: Floats, upper: Floats) -> Floats:
    """The first columns of `rows` times `upper`, in place and at half a full product's cost."""
    (count, width), size = rows.shape, len(upper)
    arguments = b"L", b"L", b"N", b"N", size, count, 1.0, upper, size, rows, width
    _routine("blas", "dtrmm", len(arguments))(*map(_pointer, arguments))
    return rows
