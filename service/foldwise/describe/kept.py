"""The columns that a sparse model kept, and how often the outer folds agreed."""

import numpy as np

from foldwise.data.arrays import Bools
from foldwise.planning.modelling_data import ModellingData
from foldwise.schemas.selection_response import Kept, KeptColumn
from foldwise.selection.assessment import Evidence
from foldwise.selection.choice import Choice
from foldwise.selection.kept import kept_features
from foldwise.selection.runner import Runner


def describe_kept(
    choice: Choice, evidence: Evidence, data: ModellingData, runner: Runner
) -> Kept | None:
    """Of the heaviest member that can drop columns, or else of the best such finalist."""
    if not (by_entry := kept_features(choice, runner)):
        return None
    weights = {part.entry: part.weight for part in choice.blend.parts}
    loss = choice.validation.criterion.metric.as_loss(np.array([f.score for f in choice.finalists]))
    entry = min(by_entry, key=lambda own: (-weights.get(own, 0), loss[own]))
    names = data.inputs.names
    folds = [fold[entry] for fold in evidence.kept if entry in fold]
    shares = np.mean(folds, axis=0) if folds else np.zeros(len(names))

    def listed(chosen: Bools) -> list[KeptColumn]:
        order = sorted(
            np.flatnonzero(chosen), key=lambda j: (-shares[j], data.table.positions[names[j]])
        )
        return [KeptColumn(name=names[j], share=shares[j] if folds else None) for j in order]

    kept = by_entry[entry]
    return Kept(entry=entry, columns=listed(kept), others=listed(~kept & (shares > 0)))
