"""The model families, simplest first: ties go to the earlier one."""

from foldwise.solvers.estimator import Estimator
from foldwise.solvers.kernel.family import KernelRidge
from foldwise.solvers.lad.family import Lad
from foldwise.solvers.lasso.family import Lasso
from foldwise.solvers.ridge import Ridge

FAMILIES: dict[str, type[Estimator]] = {
    family.name: family for family in (Ridge, Lasso, Lad, KernelRidge)
}
