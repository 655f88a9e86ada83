"""The model families, simplest first: ties go to the earlier one."""

from foldwise.data.arrays import Floats
from foldwise.data.sample import Sample
from foldwise.solvers.base import Path, Recipe, Solver
from foldwise.solvers.kernel_ridge import KernelRidge
from foldwise.solvers.lad.solver import Lad
from foldwise.solvers.ridge import Ridge

SOLVERS: dict[str, Solver] = {
    "ridge": Ridge(),
    "lad": Lad(),
    "kernel_ridge": KernelRidge(),
}


def train(sample: Sample, recipe: Recipe, lambdas: Floats) -> Path:
    """The path of `recipe` on `sample`, with preparation learned there too."""
    return SOLVERS[recipe.family].path(sample, recipe, recipe.prepare(sample), lambdas)
