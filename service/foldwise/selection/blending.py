"""How much each finalist counts in the final model, from their held-out predictions."""

from collections.abc import Callable, Sequence

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.selection.metrics.ranks import AUC
from foldwise.selection.trials import Candidate
from foldwise.selection.truth import HeldOut
from foldwise.selection.validation import Validation

_STEPS = 20  # So a member has at least a twentieth of the weight, or none.
_CAUTION = 5  # Over the root of the rows. benchmarks/accuracy.py is the evidence for it.


def blend_weights(members: Sequence[Candidate], validation: Validation) -> Floats:
    """Greedy selection with replacement (Caruana and others, 2004).

    It minimises the blend's loss plus c Σ wᵢ² lossᵢ. On few rows, that spreads the weight among
    members that do about equally well, and still gives none to one that does badly.
    """
    loss = _loss_of_blends(np.array([member.held_out for member in members]), validation)
    alone = np.eye(len(members))
    penalties = _CAUTION / np.sqrt(_evidence(validation)) * loss(alone)
    counts, best, least = np.zeros(len(members)), alone[0], np.inf
    for step in range(1, _STEPS + 1):
        weights = (counts + alone) / step
        losses = loss(weights) + weights**2 @ penalties
        counts[pick := losses.argmin()] += 1
        if losses[pick] < least * (1 - 1e-9):
            best, least = weights[pick], losses[pick]
    return np.asarray(best)


def is_about_as_good(simple: HeldOut, flexible: HeldOut, validation: Validation) -> bool:
    """The flexible one learned its widths and weights on these rows, which flatters it."""
    truth, both = validation.truth, np.concatenate((simple.scores, flexible.scores))
    if validation.criterion.decision:
        own, theirs = 1 - AUC.by_fold(truth.pooled, HeldOut(both))[:, 0]
    else:
        own, theirs = _loss_of_blends(both, validation)(np.eye(2))
    rows = _evidence(validation)
    return bool(own <= theirs * (1.002 + 2 / rows + 100 / rows**2))


def _evidence(validation: Validation) -> float:
    """What the held-out rows are worth as independent ones: between their count and groups'."""
    rows = len(validation.splits.repeats[0].positions)
    return float(np.sqrt(rows * min(validation.truth.cluster_count, rows)))


def _loss_of_blends(scores: Floats, validation: Validation) -> Callable[[Floats], Floats]:
    """For rows of weights. Classes go by squared error, as their own metrics move only in jumps."""
    truth, metric = validation.truth, validation.criterion.metric

    def by_metric(weights: Floats) -> Floats:
        blends = HeldOut(np.tensordot(weights, scores, 1))
        return np.asarray(metric.by_fold(truth, blends).mean(axis=1))

    if metric.name in ("mae", "pinball"):
        return by_metric
    residuals = ((scores - truth.targets) * np.sqrt(truth.weights)).reshape(len(scores), -1)
    products = residuals @ residuals.T
    return lambda weights: np.einsum("ij,jk,ik->i", weights, products, weights)
