"""What a server's worker does for a request, done in the caller's own process."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from typing import Any, NoReturn

from foldwise import memory, parallel
from foldwise.errors import UnusableError
from foldwise.ingest.frames import as_parts
from foldwise.ingest.request import read_parts
from foldwise.ingest.spec import read_spec
from foldwise.limits import Limits
from foldwise.machine import usable_cores, usable_memory
from foldwise.model.document import ModelDocument
from foldwise.model.predicted import Predicted
from foldwise.model.ready import ReadyModel
from foldwise.operations.context import Context
from foldwise.operations.evaluate import evaluate as evaluate_table
from foldwise.operations.predict import predict as predict_table
from foldwise.operations.select import Selection
from foldwise.operations.select import select as select_table
from foldwise.schemas.evaluations import EvaluationResponse, EvaluationSpec
from foldwise.schemas.predictions import PredictionSpec
from foldwise.schemas.selection_request import SelectionSpec

Progress = Callable[[float], object]

_DEFAULT_MEMORY = min(Limits.max_memory_bytes, usable_memory())


def select(
    data: object, test: object, options: Mapping[str, Any], progress: Progress | None
) -> Selection:
    def report_progress(share: float) -> None:
        if progress:
            progress(share)

    context = Context(_limits(), report_progress=report_progress)
    with _computing():
        given = read_parts(as_parts(data, test, options), SelectionSpec, context.limits, _no_store)
        if given.spec.save_model:
            detail = "'save_model' needs a server. Use the result's .save(path), or --model."
            raise UnusableError("inapplicable_option", detail, "/save_model")
        selection = select_table(given.spec, given.dataset, given.test, context)
    report_progress(1.0)
    return selection


def predict(model: ReadyModel, data: object, options: Mapping[str, Any]) -> Predicted:
    context = Context(_limits())
    # The model is at hand and checked, as a stored one would be.
    parts = as_parts(data, None, {**options, "model_id": "local"})
    with _computing():
        given = read_parts(parts, PredictionSpec, context.limits, _no_store)
        return predict_table(given.spec, model, given.dataset, context)


def evaluate(
    models: Mapping[str, ReadyModel], data: object, options: Mapping[str, Any]
) -> EvaluationResponse:
    """The keys of `models` stand in for ids."""
    context = Context(_limits())
    parts = as_parts(data, None, {**options, "model_ids": list(models)})
    with _computing():
        given = read_parts(parts, EvaluationSpec, context.limits, _no_store)
        return evaluate_table(given.spec, list(models.items()), given.dataset, context)


def report(selection: Selection) -> bytes:
    from foldwise.operations.report import report_on  # Most calls need no templates.

    with _computing():
        return report_on(selection)


def read_model(text: bytes) -> ModelDocument:
    """With the checks and the errors of a model that is sent in a request."""
    document = read_spec({"model": text}, PredictionSpec, _limits()).model
    assert document is not None  # Or the spec would have been refused.
    return document


@contextmanager
def _computing() -> Iterator[None]:
    cores = _setting("workers") or usable_cores()
    with parallel.borrowing_cores(cores), memory.accounting(_limits().max_memory_bytes):
        yield


def _limits() -> Limits:
    """A refusal advises raising a setting, so a server's settings hold here too."""
    given = {limit.name: value for limit in fields(Limits) if (value := _setting(limit.name))}
    return Limits(**{"max_memory_bytes": _DEFAULT_MEMORY} | given)


def _setting(name: str) -> int | None:
    variable = f"FOLDWISE_{name.upper()}"
    if not (text := os.environ.get(variable, "").strip()):
        return None
    if not text.isdecimal() or not int(text):
        raise UnusableError("invalid_setting", f"{variable} must be a whole number above 0.")
    return int(text)


def _no_store(dataset_id: str) -> NoReturn:
    detail = "A stored dataset is on its server. Use foldwise.Client, or give the data itself."
    raise UnusableError("invalid_dataset", detail, "/dataset/id")
