"""Which features a choice's candidates kept, where their family can drop some."""

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.data.pruning import features_used
from foldwise.selection.choice import Choice, fit_candidates
from foldwise.selection.runner import Runner


def kept_features(choice: Choice, runner: Runner) -> dict[int, Bools]:
    """By entry: of its member of the final model, or else of its finalist."""
    sample, members = choice.validation.sample, choice.model.members
    fits = {part.entry: own.fit for part, own in zip(choice.blend.parts, members, strict=True)}
    entries = [
        entry
        for entry, own in enumerate(choice.finalists)
        if own.estimator.drops_columns and np.isfinite(own.score)
    ]
    if others := [entry for entry in entries if entry not in fits]:
        fresh = fit_candidates([choice.finalists[entry] for entry in others], sample, runner)
        fits.update(zip(others, fresh, strict=True))
    return {entry: features_used(fits[entry], sample.features) for entry in entries}
