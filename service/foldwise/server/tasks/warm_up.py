"""Run every compiled loop once, so that no request pays for compiling or loading it."""

import numpy as np

from foldwise.data.table import Column, Table
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.operations.predict import predict
from foldwise.operations.select import select
from foldwise.schemas.predictions import PredictionSpec
from foldwise.schemas.selection_request import SelectionSpec
from foldwise.solvers.registry import FAMILIES

_NAMES = "a", "b", "group", "number", "sign"
_PATCHED = {"family": "kernel_ridge", "widths": "learned", "landmarks": 4, "patch_rows": 16}
_REQUESTS: list[dict[str, object]] = [
    {"target": "number", "validation": {"method": "loo"}, "include": ["model", "path"]},
    {"target": "number", "validation": {"method": "loo", "group_by": "group"}},
    {"target": "number", "categorical": ["group"]},
    {"target": "sign", "validation": {"group_by": "group"}, "assessment": {"folds": 2}},
    {"target": "number", "models": [_PATCHED], "categorical": list(_NAMES[:3])},
]
_REQUESTS += [
    {"target": "number", "models": [{"family": family}], "validation": {"method": method}}
    for family in FAMILIES
    for method in ("kfold", "loo")
]


def warm_up() -> None:
    values = np.random.default_rng(0).normal(size=(24, len(_NAMES)))
    values[:, 2], values[:, 4] = np.arange(24) // 3, np.arange(24) % 2
    table = Table(tuple(Column(name, "numeric") for name in _NAMES), values)
    for request in _REQUESTS:
        spec = SelectionSpec.model_validate({"assessment": {"method": "none"}} | request)
        response = select(spec, table, None, Context()).response
        response.model_dump_json()
        if response.model:
            predict(PredictionSpec(model_id=""), ReadyModel(response.model), table, Context())
