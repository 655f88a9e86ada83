"""What the shared linear algebra costs, in seconds of one core.

The constants were measured on the machine in docs/benchmarks.md: about 3e-11 for each multiply
and add within BLAS, 1.5e-10 × n³ for an eigendecomposition, and 3e-9 to read and prepare a cell.
"""

from foldwise.data.sample import Sample
from foldwise.solvers.estimator import Cost


def least_squares_cost(rows: int, width: int, solutions: int) -> Cost:
    rank, cells = min(rows, width), float(rows) * width
    seconds = 2e-4 + cells * (3e-9 + rank * 3e-11) + rank**3 * 1.5e-10
    memory = 12 * rank**2 + (2 * cells if width >= rows else 0) + 2 * solutions * width
    return Cost(seconds, 8 * memory)


def leverage_seconds(rows: int, width: int, solutions: int) -> float:
    return rows * (width + 2 * solutions) * (2e-9 + min(rows, width) * 4e-11)


def with_distances(cost: Cost, sample: Sample, rows: int, centres: int) -> Cost:
    """With the distance from each row to each centre."""
    cells = centres * sample.features.width
    return Cost(cost.seconds + rows * cells * 4e-11, cost.bytes + 24 * cells)
