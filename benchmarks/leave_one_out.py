"""How far holding preparation fixed moves a leave-one-out score, on small tables.

python -m benchmarks.leave_one_out
"""

import numpy as np

from benchmarks.common import print_header, print_row
from tests import reference
from tests.support import LOO, regression, select

TABLES = 20
MODELS = [
    {"family": "ridge", "lambdas": [1]},
    {"family": "lad", "lambdas": [1]},
    {"family": "kernel_ridge", "lambdas": [0.1], "sigmas": [3]},
]


def gaps(rows, messy, seed):
    data = regression(seed, rows, 5, messy=messy)
    reply = select(data.request(models=MODELS, include=["folds"], **LOO))
    return [
        abs(c["score"] / reference.mse(data, c, reply["folds"]) - 1) for c in reply["candidates"]
    ]


if __name__ == "__main__":
    print_header("Rows", "Cells missing", *(f"`{model['family']}`" for model in MODELS))
    for rows in 20, 50, 150:
        for messy in False, True:
            found = np.array([gaps(rows, messy, seed) for seed in range(TABLES)]).T
            cells = [f"{np.median(column):.2%} ({column.max():.1%})" for column in found]
            print_row(rows, "8%" if messy else "none", *cells)
