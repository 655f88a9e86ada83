"""Which features a choice's candidates kept, where their family can drop some."""

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.data.pruning import features_used
from foldwise.selection.choice import Choice
from foldwise.selection.runner import Runner


def kept_features(choice: Choice, runner: Runner) -> dict[int, Bools]:
    """By entry: of its member of the final model, or else of its finalist."""
    final = dict(enumerate(choice.finalists)) | {p.entry: p.candidate for p in choice.blend.parts}
    sparse = {
        entry: own
        for entry, own in final.items()
        if own.estimator.drops_columns and np.isfinite(own.score)
    }
    fits = choice.fits_of([*sparse.values()], runner) if sparse else []
    features = choice.validation.sample.features
    return {entry: features_used(fit, features) for entry, fit in zip(sparse, fits, strict=True)}
