"""The contract's mathematics as plain refits. It shares no code with the product."""

from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement

import clarabel
import mpmath
import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import ElasticNet


@dataclass(frozen=True)
class Data:
    numbers: np.ndarray  # NaN is missing.
    y: np.ndarray
    weights: np.ndarray | None = None
    categories: tuple = ()
    extra: dict = field(default_factory=dict)  # Columns that are not features.

    def __len__(self):
        return len(self.y)

    @property
    def w(self):
        return np.ones(len(self)) if self.weights is None else self.weights

    def columns(self):
        columns = {f"x{j}": column for j, column in enumerate(self.numbers.T)}
        columns |= {f"c{j}": column for j, column in enumerate(self.categories)}
        columns |= {} if self.weights is None else {"w": self.weights}
        return {**columns, **self.extra, "y": self.y}

    def dataset(self):
        columns = self.columns()
        rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
        data = [[None if cell != cell else cell for cell in row] for row in rows]
        return {"columns": list(columns), "data": data}

    def request(self, **spec):
        weights = {} if self.weights is None else {"weights": "w"}
        return {"dataset": self.dataset(), "target": "y", **weights, **spec}

    def take(self, rows):
        return replace(
            self,
            numbers=self.numbers[rows],
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            categories=tuple(column[rows] for column in self.categories),
            extra={name: column[rows] for name, column in self.extra.items()},
        )


def prepare(data, learn_from, standardize):
    """All rows, prepared as `learn_from` teaches."""
    columns, w = [], data.w[learn_from]
    for column in data.numbers.T:
        known = ~np.isnan(column[learn_from])
        seen = column[learn_from][known]
        mean = seen[0] + np.average(seen - seen[0], weights=w[known]) if known.any() else 0
        filled = np.where(np.isnan(column), mean, column)
        if standardize:
            deviation = np.sqrt(np.average((filled[learn_from] - mean) ** 2, weights=w))
            filled = (filled - mean) / deviation if deviation else 0 * filled
        columns.append(filled)
    for column in data.categories:
        columns += [1.0 * (column == level) for level in dict.fromkeys(column)]
    return np.column_stack(columns)


def rbf(a, b, sigma):
    return np.exp(-cdist(a, b, "sqeuclidean") / (2 * sigma**2))


def polynomial(x, numeric, degree):
    products = [
        x[:, list(monomial)].prod(axis=1)
        for total in range(1, degree + 1)
        for monomial in combinations_with_replacement(range(numeric), total)
    ]
    return np.column_stack([*products, x[:, numeric:]])


def ridge(x, y, w, strength, intercept=True):
    """β and b, by least squares on the augmented matrix. `y` is rows × outputs."""
    x_mean, y_mean = (np.average(v, axis=0, weights=w) * intercept for v in (x, y))
    roots, width = np.sqrt(w)[:, None], x.shape[1]
    left, right, penalty = (x - x_mean) * roots, (y - y_mean) * roots, np.sqrt(strength)
    if width > len(x):  # The shortest (β, r / √λ) that fits exactly: the same, and far smaller.
        left = np.hstack((left, penalty * np.eye(len(x))))
    else:
        left = np.vstack((left, penalty * np.eye(width)))
        right = np.vstack((right, np.zeros((width, y.shape[1]))))
    beta = np.linalg.lstsq(left, right, rcond=1e-13)[0][:width]
    return beta, y_mean - x_mean @ beta


def lasso(x, y, w, strength, intercept=True, l1_ratio=1):
    """β and b from scikit-learn, one output at a time."""
    options = {"l1_ratio": l1_ratio, "fit_intercept": intercept, "tol": 1e-14, "max_iter": 10**7}
    found = ElasticNet(strength / w.sum(), **options).fit(x, y, sample_weight=w)
    return found.coef_.reshape(-1, x.shape[1]).T, found.intercept_


def precise_ridge_prediction(x, y, strength, new):
    """In 80 digits, for problems that double precision makes hard."""
    with mpmath.workdps(80):
        z = mpmath.matrix(np.column_stack((np.ones(len(x)), x)).tolist())
        penalty = mpmath.diag([0] + [strength] * x.shape[1])
        theta = mpmath.lu_solve(z.T * z + penalty, z.T * mpmath.matrix(y.tolist()))
        rows = mpmath.matrix(np.column_stack((np.ones(len(new)), new)).tolist())
        return np.array([float(value) for value in rows * theta])


def kernel_ridge(kernel, y, w, strength, intercept=True):
    matrix = kernel + np.diag(strength / w)
    if not intercept:
        return np.linalg.solve(matrix, y), 0
    ones = np.ones((len(w), 1))
    bordered = np.block([[matrix, ones], [ones.T, np.zeros((1, 1))]])
    solution = np.linalg.solve(bordered, np.vstack((y, np.zeros(y.shape[1]))))
    return solution[:-1], solution[-1]


def lad_loss(residuals, w, quantile=0.5):
    return 2 * w @ np.maximum(quantile * residuals, (quantile - 1) * residuals)


def lad(x, y, w, strength, intercept=True, quantile=0.5, tolerance=1e-12):
    """β from Clarabel, and the midpoint of the intercepts that are best for it."""
    (rows, width), y = x.shape, y.ravel()
    design = np.column_stack((x, np.ones(rows))) if intercept else x
    free, eye = design.shape[1], sparse.eye(rows)
    quadratic = sparse.diags([strength] * width + [0.0] * (free - width + 2 * rows), format="csc")
    linear = np.concatenate((np.zeros(free), 2 * quantile * w, 2 * (1 - quantile) * w))
    signs = sparse.hstack((sparse.csc_matrix((2 * rows, free)), -sparse.eye(2 * rows)))
    constraints = sparse.vstack((sparse.hstack((design, eye, -eye)), signs), format="csc")
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    cones = [clarabel.ZeroConeT(rows), clarabel.NonnegativeConeT(2 * rows)]
    limits = np.concatenate((y, np.zeros(2 * rows)))
    solver = clarabel.DefaultSolver(quadratic, linear, constraints, limits, cones, settings)
    beta = np.array(solver.solve().x[:width])
    return beta[:, None], weighted_quantile(y - x @ beta, w, quantile) if intercept else 0


def weighted_quantile(values, w, quantile):
    order = values.argsort()
    shares = w[order].cumsum() / w.sum()
    low, high = (values[order][np.searchsorted(shares, quantile + e)] for e in (-1e-12, 1e-12))
    return (low + high) / 2


SOLVERS = {"ridge": ridge, "lasso": lasso, "lad": lad, "kernel_ridge": kernel_ridge}


def predict(data, targets, model, train, test, standardize=True, prepared_on=None):
    """test rows × outputs. `model` is a candidate: family, lambda, and maybe more."""
    x = prepare(data, train if prepared_on is None else prepared_on, standardize)
    if model.get("sigma"):
        x = rbf(x, x[train], model["sigma"])
    elif model.get("degree"):
        x = polynomial(x, data.numbers.shape[1], model["degree"])
    problem = x[train], targets[train], data.w[train], model["lambda"], model.get("intercept", True)
    if model["family"] == "lad":
        beta, intercept = lad(*problem, model.get("quantile") or 0.5)
    elif model["family"] == "lasso":
        beta, intercept = lasso(*problem, model.get("l1_ratio") or 1)
    else:
        beta, intercept = SOLVERS[model["family"]](*problem)
    return x[test] @ beta + intercept


def dominant_rows(data):
    x = prepare(data, np.arange(len(data)), True)[:, : data.numbers.shape[1]]
    return (data.w[:, None] * x**2 > data.w.sum() / 4 * (1 + 1e-9)).any(axis=1)


def held_out(data, targets, model, splits, standardize=True, leave_out=False):
    """Each split's predictions. Leave-one-out holds preparation at its all-rows values."""
    own = dominant_rows(data) & standardize & (model["family"] != "kernel_ridge")
    everything = np.arange(len(data))
    return [
        predict(
            data,
            targets,
            model,
            train,
            test,
            standardize,
            everything if leave_out and not own[test].any() else train,
        )
        for train, test in splits
    ]


def splits_of(folds):
    """(training rows, test rows) for each fold that a response names."""
    ids = np.array([-1 if fold is None else fold for fold in folds])
    return [(np.flatnonzero(ids != k), np.flatnonzero(ids == k)) for k in range(ids.max() + 1)]


def mse(data, model, folds, standardize=True, leave_out=False):
    splits = splits_of(folds)
    predictions = held_out(data, data.y[:, None], model, splits, standardize, leave_out)
    tests = [test for _, test in splits]
    errors = [(data.y[test] - p[:, 0]) ** 2 for test, p in zip(tests, predictions, strict=True)]
    if leave_out:
        errors, tests = [np.concatenate(errors)], [np.concatenate(tests)]
    return np.mean([np.average(e, weights=data.w[t]) for e, t in zip(errors, tests, strict=True)])
