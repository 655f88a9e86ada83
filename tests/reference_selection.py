"""The contract's choice and assessment, written plainly on `reference` and scikit-learn's metrics.

Only the row indices of the splits come from the product; their structure has its own tests.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn import metrics

from tests import reference

RANKING = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
FAMILIES = ["ridge", "lasso", "lad", "kernel_ridge"]


@dataclass
class Part:
    """Predictions for one test set."""

    rows: np.ndarray
    scores: np.ndarray  # rows × outputs
    centred: np.ndarray
    mean_codes: np.ndarray
    labels: np.ndarray | None = None
    probabilities: np.ndarray | None = None  # rows × classes


def calibrated(scores, classes, weights):
    """A function from scores (rows × outputs) to probabilities, by a general optimiser."""
    scores, weights = scores.clip(-3, 3), weights * weights.sum() / (weights @ weights)
    count = max(scores.shape[1], 2)
    is_own, ends = np.eye(count, dtype=bool)[classes], []
    for side in is_own[:, -scores.shape[1] :], ~is_own[:, -scores.shape[1] :]:
        if side.any():
            own, w = scores[side], (side * weights[:, None])[side]
            mean = np.average(own, weights=w)
            reach = 1.5 * np.average((own - mean) ** 2, weights=w) ** 0.5
            ends += [mean - reach, mean + reach]
    low, high = min(ends), max(ends)
    doubt = 1 / (np.bincount(classes, weights)[classes, None] + 2) / (count - 1)
    targets = np.where(is_own, 1 - doubt, doubt / (count - 1))

    def terms(x):
        """rows × classes × (six ramps, and an intercept that only two classes have)."""
        places = (x.clip(low - 2, high + 2) - low) * (6 / (high - low) if high - low > 1e-10 else 0)
        ramps = (places[..., None] - np.arange(6)).clip([-np.inf] + [0] * 5, [1] * 5 + [np.inf])
        own = np.dstack((ramps, np.full(x.shape, count == 2)))
        return np.hstack((0 * own, own)) if count == 2 else own

    design, bends = terms(scores), np.diff(np.eye(7)[:6], axis=0)

    def objective(fitted):
        logs = log_softmax(design @ fitted, axis=1)
        slopes = np.einsum("i,ik,ikj->j", weights, np.exp(logs) - targets, design)
        loss = -weights @ (targets * logs).sum(axis=1) + 10 * ((bends @ fitted) ** 2).sum()
        return loss, slopes + 20 * bends.T @ bends @ fitted

    bounds, options = [(0, None)] * 6 + [(None, None)], {"ftol": 0, "gtol": 1e-10}
    fitted = minimize(objective, np.zeros(7), jac=True, bounds=bounds, options=options).x
    return lambda x: softmax(terms(x) @ fitted, axis=1) * (1 - count * 1e-9) + 1e-9


class Procedure:
    def __init__(self, data, spec, scheme):
        """`spec` has its defaults filled in and its grids given."""
        self.data, self.spec, self.scheme, self.metric = data, spec, scheme, spec["metric"]
        self.classes, self.targets = None, data.y[:, None]
        if spec["task"] == "classification":
            labels, self.classes = np.unique(data.y, return_inverse=True)
            self.targets = np.where(data.y[:, None] == labels[int(len(labels) == 2) :], 1.0, -1.0)
        self.quantile = next((m["quantile"] for m in spec["models"] if m["quantile"]), 0.5)
        self.sign = -1 if self.metric in (*RANKING, "f1") else 1

    def candidates(self):
        for entry, model in enumerate(self.spec["models"]):
            basis = model["basis"] or {}
            for degree in basis.get("degrees") or [None]:
                for sigma in model["sigmas"] or basis.get("sigmas") or [None]:
                    for strength in model["lambdas"]:
                        own = {"entry": entry, "degree": degree, "sigma": sigma, "lambda": strength}
                        yield model | own

    def part(self, model, train, test, scores):
        means = np.average(self.targets[train], axis=0, weights=self.data.w[train])
        return Part(test, scores, scores - means * model["intercept"], means + 0 * scores)

    def validate(self, model, rows):
        splits = self.scheme.split(rows)
        pairs = pairs_of(splits, len(rows))
        given = self.data.take(rows), self.targets[rows], model, pairs
        scores = reference.held_out(*given, self.spec["standardize"], splits.leave_out)
        parts = [
            self.part(model, rows[a], rows[b], s) for (a, b), s in zip(pairs, scores, strict=True)
        ]
        return [pooled(parts)] if splits.leave_out else parts

    def cut(self, parts):
        whole, asked = pooled(parts), self.spec["threshold"]
        scores, positive, w = (
            whole.centred[:, 0],
            self.classes[whole.rows] == 1,
            self.data.w[whole.rows],
        )
        if positive.all() or not positive.any():
            return 0
        if not isinstance(asked, dict):
            return np.mean([np.average(scores[s], weights=w[s]) for s in (positive, ~positive)])
        distinct = np.unique(scores.round(11))
        cuts = [distinct[0] - 1, *(distinct[1:] + distinct[:-1]) / 2, distinct[-1] + 1]
        rate = lambda side, cut: np.average(scores[side] > cut, weights=w[side])  # noqa: E731
        if "min_recall" in asked:
            return max(cut for cut in cuts if rate(positive, cut) >= asked["min_recall"] - 1e-12)
        return min(
            c for c in cuts if rate(~positive, c) <= asked["max_false_positive_rate"] + 1e-12
        )

    def least_probability(self, chances, rows):
        """For a row to be positive; None if the cut is not one of probability."""
        asked, w = self.spec["threshold"], self.data.w[rows]
        if isinstance(asked, dict) and (costs := asked.get("costs")):
            return costs["false_positive"] / sum(costs.values())
        if asked is not None:
            return asked.get("probability") if isinstance(asked, dict) else None
        if self.metric == "f1":
            flags = chances >= chances[:, None]
            return max(flags @ (w * chances) / (w @ chances + flags @ w))
        share = np.average(self.classes[rows], weights=w)
        return {"error": 0.5, "balanced_error": share}.get(self.metric)

    def label(self, parts, validation, trained_on=1):
        """`trained_on` is the share of the model's rows that validation's fits had."""
        if self.classes is None:
            return parts
        fixed, whole, many = self.spec["threshold"], pooled(validation), self.targets.shape[1] > 1
        seen = (lambda part: part.scores) if many else (lambda part: part.centred)
        weighted = whole.centred * self.data.w[whole.rows, None]
        slope = (weighted * (self.targets[whole.rows] - whole.mean_codes)).sum()
        size = 1 / max(slope / ((weighted * whole.centred).sum() or 1), 1)
        grown = seen(whole) + (1 / (size + (1 - size) * trained_on) - 1) * whole.centred
        link = calibrated(grown, self.classes[whole.rows], self.data.w[whole.rows])
        least = None if many else self.least_probability(link(grown)[:, 1], whole.rows)
        for part in parts:
            part.probabilities = link(seen(part))
            if many:
                divisors = part.mean_codes + 1 if self.metric == "balanced_error" else 1
                part.labels = ((part.scores + 1) / divisors).argmax(axis=1)
            elif isinstance(fixed, float):
                part.labels = 1 * (part.scores[:, 0] > fixed)
            elif least is None or len(set(self.classes[whole.rows])) == 1:
                part.labels = 1 * (part.centred[:, 0] > self.cut(validation))
            else:
                part.labels = 1 * (part.probabilities[:, 1] > least + 1e-7)
        return parts

    def value(self, metric, part):
        w, residuals = self.data.w[part.rows], self.targets[part.rows] - part.scores
        if metric in RANKING:
            pairs = zip(self.targets[part.rows].T > 0, part.centred.round(11).T, strict=True)
            pairs = [(y, s) for y, s in pairs if y.any() and (metric != "auc" or not y.all())]
            return np.mean([RANKING[metric](*pair, sample_weight=w) for pair in pairs] or np.nan)
        if metric in ("error", "balanced_error", "f1"):
            given = self.classes[part.rows], part.labels
            if metric == "f1":
                average = "binary" if self.targets.shape[1] == 1 else "macro"
                return metrics.f1_score(*given, average=average, sample_weight=w)
            right = metrics.accuracy_score if metric == "error" else metrics.balanced_accuracy_score
            return 1 - right(*given, sample_weight=w)
        if metric in ("log_loss", "brier"):
            loss = metrics.log_loss if metric == "log_loss" else metrics.brier_score_loss
            labels = np.arange(part.probabilities.shape[1])
            return loss(self.classes[part.rows], part.probabilities, sample_weight=w, labels=labels)
        if metric == "pinball":
            return reference.lad_loss(residuals[:, 0], w, self.quantile) / (2 * w.sum())
        power = 1 if metric == "mae" else 2
        mean = np.average((np.abs(residuals) ** power).sum(axis=1), weights=w)
        return np.sqrt(mean) if metric == "rmse" else mean

    def mean_over(self, metric, parts):
        if metric in (*RANKING, "f1", "balanced_error"):
            counts = {len(set(self.classes[part.rows])) for part in (*parts, pooled(parts))}
            parts = parts if len(counts) == 1 else [pooled(parts)]
        return np.mean([self.value(metric, part) for part in parts])

    def score_all(self, rows):
        scored = []
        for model in self.candidates():
            parts = self.validate(model, rows)
            self.label(parts, parts)
            score, squared = self.mean_over(self.metric, parts), self.mean_over("mse", parts)
            scored.append(model | {"score": score, "squared": squared, "parts": parts})
        return scored

    def best(self, scored):
        for loss in (lambda c: self.sign * c["score"]), (lambda c: c["squared"]):
            least = min(map(loss, scored))
            scored = [c for c in scored if loss(c) <= least + 1e-9 * abs(least)] or scored
        return min(
            scored,
            key=lambda c: (
                FAMILIES.index(c["family"]),
                c["degree"] or 1,
                -(c["sigma"] or np.inf),
                -c["lambda"],
            ),
        )

    def test(self, train, test):
        """Choose on `train`, then predict `test`."""
        scored = self.score_all(train)
        members, weights = [self.best(scored)], [1]
        if self.spec["ensemble"]:
            members, weights = self.blend(members[0], scored)
        given = self.data, self.targets
        tested = [
            self.part(
                m, train, test, reference.predict(*given, m, train, test, self.spec["standardize"])
            )
            for m in members
        ]
        pairs = pairs_of(self.scheme.split(train), len(train))
        share = np.mean([len(rows) for rows, _ in pairs]) / len(train)
        return self.label([averaged(tested, weights)], blended(members, weights), share)[0]

    def blend(self, winner, scored):
        entries = [e for e in range(len(self.spec["models"])) if e != winner["entry"]]
        others = [self.best([c for c in scored if c["entry"] == entry]) for entry in entries]
        aim = winner["quantile"] or 0.5
        members = [winner] + [other for other in others if (other["quantile"] or 0.5) == aim]

        def loss(weights):
            parts = blended(members, weights)
            if self.metric in ("mae", "pinball"):
                return self.mean_over(self.metric, parts)
            return self.value("mse", pooled(parts))

        rows = pooled(winner["parts"]).rows
        clusters = self.scheme.clusters(rows)
        count = len(set(rows if clusters is None or np.ptp(clusters) == 0 else clusters))
        rows_once = len(rows) / (self.spec["validation"]["repeats"] or 1)
        count = np.sqrt(rows_once * min(count, rows_once))
        units = np.eye(len(members))
        penalties = np.array([loss(unit) for unit in units]) * 5 / np.sqrt(count)
        counts, tried = np.zeros(len(members)), []
        for step in range(1, 21):
            choices = [(counts + unit) / step for unit in units]
            losses = [loss(weights) + weights**2 @ penalties for weights in choices]
            counts[np.argmin(losses)] += 1
            tried.append((min(losses), counts / step))
        weights = min(tried, key=lambda pair: pair[0])[1]

        if self.classes is not None and len(winner["parts"]) > 1:
            parts = blended(members, weights)
            pairs = zip(self.label(parts, parts), winner["parts"], strict=True)
            gaps = [
                self.sign * (self.value(self.metric, a) - self.value(self.metric, b))
                for a, b in pairs
            ]
            folds = len(gaps) / (self.spec["validation"]["repeats"] or 1)
            if np.mean(gaps) > 2 * np.std(gaps, ddof=1) / np.sqrt(folds) + 1e-12:
                return [winner], [1]
        return members, weights

    def assess(self, splits):
        parts = [self.test(*pair) for pair in pairs_of(splits, len(self.data))]
        return self.mean_over(self.metric, parts if self.metric in RANKING else [pooled(parts)])


def pairs_of(splits, count):
    tests = [splits.tests[k] for k in range(len(splits))]
    trainings = splits.trainings or [np.setdiff1d(np.arange(count), test) for test in tests]
    return list(zip(trainings, tests, strict=True))


def pooled(parts):
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return Part(*(None if column[-1] is None else np.concatenate(column) for column in columns))


def blended(members, weights):
    return [averaged(fold, weights) for fold in zip(*(m["parts"] for m in members), strict=True)]


def averaged(parts, weights):
    scores, centred = (
        np.average([vars(p)[key] for p in parts], 0, weights) for key in ("scores", "centred")
    )
    return Part(parts[0].rows, scores, centred, parts[0].mean_codes)
