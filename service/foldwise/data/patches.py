"""Small kernel models, each in its own patch of the inputs, that add detail to a smoother one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.data.arrays import Floats, Ints, blocks
from foldwise.data.curves import Curves
from foldwise.data.kernels import Rbf
from foldwise.data.sample import Blocks, Features

ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Tree:
    """Node k sends a row to node 2k + 1, or to 2k + 2 if its input is above the cut."""

    columns: Ints
    cuts: Floats

    def leaves(self, inputs: Floats) -> Ints:
        nodes, every = np.zeros(len(inputs), np.int64), np.arange(len(inputs))
        for _ in range(len(self.cuts).bit_length()):
            nodes = 2 * nodes + 1 + (inputs[every, self.columns[nodes]] > self.cuts[nodes])
        return nodes - len(self.cuts)


@dataclass(frozen=True)
class Patches:
    curves: Curves
    tree: Tree
    centres: Sequence[Floats]  # For each leaf, rows × curves.
    weights: Sequence[Floats]  # For each leaf, λ × outputs × rows.

    def __getitem__(self, steps: slice) -> "Patches":
        return replace(self, weights=[own[steps] for own in self.weights])

    def add_to(self, scores: Floats, features: Features, rows: Ints) -> None:
        for top in range(0, len(rows), ROWS_AT_ONCE):
            inputs = self.curves.apply(features, rows[top : top + ROWS_AT_ONCE])
            leaves = self.tree.leaves(inputs)
            by_leaf = Blocks.by(leaves)
            for inside in map(by_leaf.__getitem__, range(len(by_leaf))):
                leaf = leaves[inside[0]]
                kernel = patch_kernel(self.centres[leaf])
                for part in blocks(len(inside), len(kernel.centres), at_least=64):
                    alike = kernel(inputs[inside[part]])
                    scores[:, :, top + inside[part]] += self.weights[leaf] @ alike.T


def patch_kernel(centres: Floats) -> Rbf:
    return Rbf(1.0, centres, "laplace")
