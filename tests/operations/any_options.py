"""Random tables, awkward as real ones are, and random requests with every option."""

from dataclasses import replace

import numpy as np

from tests.support import regression


class Draw:
    def __init__(self, seed):
        self.seed, self.random = seed, np.random.default_rng(seed)
        self.target = self.pick("any", "positive", "positive", "counts", 2, 2, 3)
        self.is_regression = isinstance(self.target, str)
        self.is_dated = self.pick(False, False, True)
        self.data = self._table()
        self.request = self.data.request(**self._spec())

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def some(self, share=0.3, **choices):
        """Each key with that chance, and one of its values."""
        chosen = {key: self.pick(*own) for key, own in choices.items()}
        return {key: value for key, value in chosen.items() if self.random.random() < share}

    def _table(self):
        pick, random = self.pick, self.random
        rows, columns = pick(14, 40, 40, 90, 90, 160), pick(1, 2, 3, 3, 5, 20)
        shape = {"weighted": pick(False, False, True), "messy": pick(True, False)}
        data = regression(self.seed, rows, columns, noise=pick(0, 0.5, 0.5, 5), **shape)
        x, y, column = data.numbers.copy(), data.y, data.numbers[:, -1]
        x[:, -1] = pick(
            *[column] * 4, column > 0, column.round(), np.exp(3 * column), 1e9 + column, 7, x[:, 0]
        )
        extra = {"g": random.integers(pick(6, 20), size=rows)}
        if self.is_dated:
            steps = np.arange(rows) // pick(1, 1, 2)
            y = y + steps / 20 + np.sin(steps * 2 * np.pi / 7)
            start = pick("2021-03", "2021-03-01", "2021-03-01", "2021-03-01T00:00")
            dates = (np.datetime64(start) + steps * pick(1, 7)).astype(str)
            extra["t"] = pick(dates, dates, 1900 + steps)
        data = replace(data, numbers=x, y=self._target(y), extra=extra)
        if data.weights is not None:
            data.weights[:2] = pick(1, 0, 100)
        copied = np.sort(random.integers(rows, size=rows))
        return pick(data, data, data, data.take(copied), data.take(random.permutation(rows)))

    def _target(self, y):
        standard = (y - y.mean()) / y.std()
        if self.target == "positive":
            return np.exp(standard * self.pick(0.3, 1, 3)) * self.pick(1, 1e-6, 1e9)
        if self.target == "counts":
            return self.random.poisson(np.exp(standard + 1))
        if self.target == "any":
            return y
        shares = (y.argsort().argsort() / len(y)) ** self.pick(1, 1, 4)
        return np.array(["ant", "bee", "cat"])[(shares * self.target).astype(int)]

    def _model(self, quantile):
        pick, some = self.pick, self.some
        family = pick("ridge", "lasso", "kernel_ridge", "lad" if self.is_regression else "ridge")
        model = {"family": family} | some(lambdas=[[0.3, 7], [1e-6], [1e6]], intercept=[False])
        model |= some(0.5 if self.target == "positive" else 0.02, transform=["log"])
        if family == "kernel_ridge":
            model |= some(0.5, kernel=["matern", "laplace"], sigmas=[[1.0], [0.05, 30]])
            model |= some(landmarks=[1, 12, 500])
            learned = some(0.5, ranked=[True], trend=["linear", "additive"], patch_rows=[16, 50])
            return model | pick(
                {}, learned | {"widths": "learned"}, learned | {"widths": "learned"}
            )
        bases = [{"kind": "additive"}, {"kind": "rbf", "sigmas": [2]}]
        bases += [{"kind": "polynomial", "degrees": [1, 2]}] * (self.data.numbers.shape[1] < 10)
        seasonal = {"kind": "seasonal"} | some(trend=["flat"], half_life=[0.5, 30])
        model |= some(0.6, basis=bases + [seasonal] * 3 * self.is_dated)
        if family == "lasso":
            model |= some(0.5, l1_ratio=[0.001, 0.5])
        return model | ({"quantile": quantile} if family == "lad" else {})

    def _validation(self):
        pick, some = self.pick, self.some
        if self.is_dated and pick(True, True, True, False):
            own = {"order_by": "t"} | some(0.5, horizon=[1, 3, 12]) | some(folds=[2], gap=[1])
            return pick(None, own, own, own | some(group_by=["g"]), {"horizon": pick(2, 7)})
        usual = [{}, {"folds": 3}, {"folds": 2, "repeats": 2}, {"method": "holdout"}]
        usual += [{"method": "loo"}] * (len(self.data) < 50)
        return pick(*usual) | some(0.2, group_by=["g"], copies=["together", "apart"])

    def _spec(self):
        pick, some = self.pick, self.some
        quantile = pick(0.5, 0.5, 0.9)
        models = [self._model(quantile) for _ in range(pick(1, 1, 2, 3))]
        efforts = {}, {"effort": "quick"}, {"effort": "quick"}, {"effort": "thorough"}
        spec = pick(*[{"models": models}] * 3, pick(*efforts))
        spec |= {"seed": self.seed, "validation": self._validation()}
        test = {"dataset": self.data.take(np.arange(len(self.data) // 2)).dataset()}
        spec |= some(0.9, assessment=[{"method": "none"}, {"fraction": 0.3}, {"folds": 2}, test])
        spec |= some(0.5, rule=["best", "one_se", "simplest"], ensemble=[True, True, False])
        spec |= some(0.2, standardize=[False], missing=[[0], {"x0": [1]}], name=["<a> name"])
        spec |= some(0.5, include=[["folds", "predictions"], ["path"], ["predictions", "path"]])
        if self.is_regression:
            return spec | some(0.5, metric=["rmse", "mae", "pinball"])
        metrics = ["error", "balanced_error", "f1", "log_loss", "log_loss", "brier", "brier"]
        spec |= some(0.7, metric=[*metrics, "auc", "average_precision"])
        thresholds = [0.2, {"min_recall": 0.8}, {"max_false_positive_rate": 0.2}]
        thresholds += [{"probability": 0.3}, {"probability": 0.999}]
        thresholds += [{"costs": {"false_positive": 1, "false_negative": 10}}]
        return spec | some(0.6 * (self.target == 2), threshold=thresholds, positive_label=["ant"])
