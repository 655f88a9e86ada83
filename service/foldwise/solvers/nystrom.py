"""Kernel ridge restricted to a few landmark rows, in memory that does not grow with the rest.

With W whitening the landmarks' own kernel, the penalty αᵀKα is ‖β‖² for α = Wβ: plain ridge on
the columns K(x, landmarks) W.
"""

import numpy as np

from foldwise.data.bases import Rbf
from foldwise.data.fit import Encoder
from foldwise.data.preparation import Preparation
from foldwise.data.sample import Sample
from foldwise.solvers.base import Path, Recipe
from foldwise.solvers.design import Design
from foldwise.solvers.factorise import factorise
from foldwise.solvers.hat_matrix import SpectralPath
from foldwise.solvers.lapack import pivoted_whitener

_REDUNDANT = 1e-9  # A landmark that the others explain this well adds only rounding.


def nystrom_path(sample: Sample, recipe: Recipe, preparation: Preparation) -> Path:
    assert recipe.sigma is not None
    drawn = np.random.default_rng(recipe.seed).choice(sample.rows, recipe.landmarks, replace=False)
    centres = preparation.apply(sample.features, np.sort(drawn))
    kept, whitener = pivoted_whitener(Rbf(recipe.sigma, centres)(centres), _REDUNDANT)
    encoder = Encoder(preparation, Rbf(recipe.sigma, centres[kept]))
    return SpectralPath(factorise(Design(sample, encoder, recipe.intercept, whitener), 0))
