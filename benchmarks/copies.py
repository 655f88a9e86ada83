"""When are repeated rows natural? The simulation behind the default of `validation.copies`.

    python -m benchmarks.copies

Tables of yes/no features are drawn either independently, or once and then doubled. Each cell is the
mean of the estimated error less the model's true error: 0 is honest, and below 0 flatters.
"""

import numpy as np

from benchmarks.common import print_header, print_row
from tests.reference import Data
from tests.support import codes, estimated, predict, select

ROWS, DATASETS = 200, 30


def draw(random, rows, features):
    x = random.integers(2, size=(rows, features))
    return Data(1.0 * x, x[:, 0] ^ x[:, 1] ^ (random.random(rows) < 0.25))


def biases(features, doubled, seed):
    random = np.random.default_rng(seed)
    data = draw(random, ROWS, features)
    data, fresh = data.take(np.arange(ROWS) // (1 + doubled)), draw(random, 2000, features)
    found = []
    for copies in "apart", "together", None:
        reply = select(
            data.request(metric="error", validation={"copies": copies}, include=["model"])
        )
        labels = predict({"model": reply["model"], "dataset": fresh.dataset()})["labels"]
        found.append(estimated(reply, "error") - np.mean(labels != fresh.y))
    return *found, "duplicate_rows" in codes(reply)


if __name__ == "__main__":
    print_header("Features", "Rows", "`apart`", "`together`", "Default", "Default is `together`")
    for features in 3, 5, 6, 7, 8, 10:
        for doubled in False, True:
            *bias, share = np.mean([biases(features, doubled, s) for s in range(DATASETS)], axis=0)
            kind = "doubled" if doubled else "independent"
            print_row(features, kind, *(f"{b:+.3f}" for b in bias), f"{share:.0%}")
