"""Kernel ridge restricted to a few landmark rows, in memory that does not grow with the rest.

With W whitening the landmarks' own kernel, the penalty αᵀKα is ‖β‖² for α = Wβ: plain ridge on
the columns K(x, landmarks) W. Williams and Seeger (2001) brought this method to kernels.
"""

from dataclasses import replace

from foldwise.data.fit import Encoder
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Sample
from foldwise.solvers.design import Design
from foldwise.solvers.lapack import pivoted_whitener

_REDUNDANT = 1e-9  # A landmark that the others explain this well adds only rounding.


def landmark_design(sample: Sample, encoder: Encoder, intercept: bool) -> Design:
    """The encoder's centres are the landmarks."""
    basis = encoder.basis
    assert isinstance(basis, Rbf)
    kept, whitener = pivoted_whitener(basis(basis.centres), _REDUNDANT)
    independent = replace(encoder, basis=replace(basis, centres=basis.centres[kept]))
    return Design(sample, independent, intercept, whitener)
