"""Kernel ridge restricted to a few landmark rows, in memory that does not grow with the rest.

With W whitening the landmarks' own kernel, the penalty αᵀKα is ‖β‖² for α = Wβ: plain ridge on
the columns K(x, landmarks) W.
"""

import numpy as np

from foldwise.data.bases import Rbf
from foldwise.data.fit import Encoder
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.lapack import pivoted_whitener
from foldwise.solvers.path import Path

_REDUNDANT = 1e-9  # A landmark that the others explain this well adds only rounding.


def nystrom_path(
    sample: Sample,
    preparation: Preparation,
    sigma: float,
    landmarks: int,
    seed: int,
    intercept: bool,
) -> Path:
    drawn = np.random.default_rng(seed).choice(sample.rows, landmarks, replace=False)
    centres = preparation.apply(sample.features, np.sort(drawn))
    kept, whitener = pivoted_whitener(Rbf(sigma, centres)(centres), _REDUNDANT)
    encoder = Encoder(preparation, Rbf(sigma, centres[kept]))
    return SpectralPath(factorise(Design(sample, encoder, intercept, whitener), 0))
