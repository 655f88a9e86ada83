"""From a design to its spectrum, by the fastest route that keeps nine digits.

A Gram matrix is quick but squares the condition number. Where the smallest λ does not make up for
that, the design is reduced by QR instead, and columns of very different sizes go to a Jacobi SVD,
which resolves each relative to its own size.
"""

import numpy as np
import scipy.linalg

from foldwise.data.arrays import Floats, blocks
from foldwise.parallel import parallel_map
from foldwise.solvers.design import Design
from foldwise.solvers.dual import Dual
from foldwise.solvers.spectrum import PrimalSpectrum, Spectrum, times

_MAX_CONDITION = 1e7
# The nine digits are those of the largest weight. With no penalty the small ones are wanted too.
_MAX_UNPENALISED_CONDITION = 1e3
_LEAST_SLACK = 1e-6
_GRADED = 1e3  # The ratio of column sizes from which a plain SVD loses digits that matter.
_EPSILON = float(np.finfo(float).eps)


def factorise(design: Design, least_lambda: float) -> Spectrum:
    if design.width < len(design.sample) or design.whitener is not None:
        quick = from_gram(design, design.gram(), least_lambda)
    else:
        quick = _from_row_products(design, least_lambda)
    return quick or _from_triangular_factor(design)


def from_gram(design: Design, gram: Floats, least_lambda: float) -> Spectrum | None:
    """None if the Gram matrix is too ill-conditioned to use."""
    width = design.width
    means, centred = design.centred(gram)
    eigenvalues, vectors = np.linalg.eigh(centred[:width, :width])
    nullity = design.known_nullity(gram)
    eigenvalues, vectors = eigenvalues[nullity:], vectors[:, nullity:]

    slack = _LEAST_SLACK
    size = max(eigenvalues.max(initial=0), gram.diagonal()[1 : 1 + width].max())
    if design.is_approximate:
        kept = eigenvalues > 8 * _EPSILON * size
        eigenvalues, vectors, slack = eigenvalues[kept], vectors[:, kept], 1e-10
    elif len(eigenvalues):
        is_penalised = least_lambda > 1e-9 * eigenvalues[0]
        most = _MAX_CONDITION if is_penalised else _MAX_UNPENALISED_CONDITION
        if not eigenvalues[0] > 0 or not size < most * (eigenvalues[0] + least_lambda):
            return None
        slack += 1e-9 * size / (eigenvalues[0] + least_lambda)

    directions = vectors / np.sqrt(eigenvalues)
    projections, origin = centred[width:, :width] @ directions, means[:width] @ directions
    directions = design.unwhitened(directions.T).T
    return PrimalSpectrum(design, eigenvalues, projections, slack, directions, origin)


def _from_row_products(design: Design, least_lambda: float) -> Spectrum | None:
    columns = design.encoded(slice(None))
    parts = [columns[:, part] for part in blocks(design.width, 1 << 6, -(-design.width // 4))]
    dual = Dual(
        design,
        np.add.reduce(parallel_map(lambda x: x @ x.T, parts)),
        lambda own: times(own, columns),
    )
    spectrum = dual.spectrum()
    size = max(spectrum.eigenvalues.max(initial=0), dual.trace / len(columns))
    least = spectrum.eigenvalues.min(initial=np.inf) + least_lambda
    return spectrum if size < _MAX_CONDITION * least else None


def _from_triangular_factor(design: Design) -> Spectrum:
    width, factor = design.width, design.triangular_factor()
    sizes = np.linalg.norm(factor[:, 1 : 1 + width], axis=0)
    means = factor[0, 1 : 1 + width] / factor[0, 0] * design.intercept
    centred = factor[int(design.intercept) :]  # The first row is the projection on the ones.
    tolerance = 16 * _EPSILON * np.sqrt(max(len(design.sample), width))
    left, singular, right = _truncated_svd(centred[:, 1 : 1 + width], sizes, tolerance)
    directions, projections = right / singular, centred[:, 1 + width :].T @ left
    return PrimalSpectrum(
        design, singular**2, projections, _LEAST_SLACK, directions, means @ directions
    )


def _truncated_svd(
    matrix: Floats, sizes: Floats, tolerance: float
) -> tuple[Floats, Floats, Floats]:
    """U, S and V, without the directions that are only the rounding of columns of these sizes."""
    if matrix.any() and sizes.max() > _GRADED * sizes[sizes > 0].min():
        sizes = np.where(sizes > 0, sizes, 1)
        q, r, order = scipy.linalg.qr(matrix / sizes, mode="economic", pivoting=True)
        if rank := int((np.abs(r.diagonal()) > tolerance).sum()):
            independent = r[:rank, np.argsort(order)] * sizes
            # joba=2 pivots rows as well as columns; jobr=0 and jobp=0 keep tiny values as they are.
            singular, right, left, scales, _, _ = scipy.linalg.lapack.dgejsv(
                independent.T, joba=2, jobu=0, jobv=0, jobr=0, jobp=0
            )
            singular = singular * (scales[0] / scales[1])
            # V's entry for a large column is tiny, yet its rounding is multiplied by that column.
            # Solving for what A V = U S still lacks makes each entry as exact as its column needs.
            lacking = left * singular - independent @ right
            pivots = order[:rank]
            steps = scipy.linalg.solve_triangular(r[:rank, :rank], lacking)
            right[pivots] += steps / sizes[pivots, None]
            return q[:, :rank] @ left, singular, right
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    kept = singular > tolerance * float(np.concatenate((sizes, singular)).max())
    return left[:, kept], np.asarray(singular[kept], dtype=float), right[kept].T
