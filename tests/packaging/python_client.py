"""Selects through a generated client, from JSON and then from a file, and prints each λ."""

import io
import json
import sys

from foldwise_client import AuthenticatedClient
from foldwise_client.api.modelling import select_model
from foldwise_client.models import (
    ModelSpec,
    ModelSpecFamily,
    SelectionForm,
    SelectionRequest,
    TableDataset,
)
from foldwise_client.types import File

client = AuthenticatedClient(sys.argv[1], token="unused", raise_on_unexpected_status=True)
table = TableDataset.from_dict(json.loads(sys.argv[2]))
csv = "\n".join(",".join(map(str, row)) for row in [table.columns, *table.data])
bodies = [
    SelectionRequest(dataset=table, target="y", models=[ModelSpec(family=ModelSpecFamily.RIDGE)]),
    SelectionForm(
        dataset=File(io.BytesIO(csv.encode()), "table.csv"),
        target="y",
        spec='{"models": [{"family": "ridge"}]}',
    ),
]
print([select_model.sync(client=client, body=body).selected.lambda_ for body in bodies])
