"""Foldwise from Python, with no server: `select`, `load`, and what they return."""

import html
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, Protocol, Self, TypeVar

from numpy.typing import NDArray
from pydantic import PrivateAttr

from foldwise import in_process
from foldwise.describe.predictions import describe_predictions
from foldwise.errors import FoldwiseError, UnusableError, quoted
from foldwise.in_process import Progress
from foldwise.ingest.frames import read_path
from foldwise.model.document import ModelDocument
from foldwise.model.ready import ReadyModel
from foldwise.operations.select import Selection
from foldwise.report.evaluation import evaluation_text
from foldwise.report.text import selection_text
from foldwise.schemas.evaluations import EvaluationResponse
from foldwise.schemas.predictions import Predictions
from foldwise.schemas.selection_response import SelectionResponse

__all__ = ["Data", "Evaluation", "Model", "Predictions", "Result", "load", "select"]

Value = TypeVar("Value")


class Frame(Protocol):
    """A pandas or Polars frame, an Arrow table, or anything else that Arrow can read."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


FilePath = str | os.PathLike[str]
Data = FilePath | Frame | Mapping[str, Any] | list[Any] | NDArray[Any]


def select(
    data: Data,
    target: str | None = None,
    *,
    test: Data | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> "Result":
    """Choose a model that predicts the column `target`, and estimate its error on new rows.

    `options` are the keys of a selection request, such as `metric="f1"`. `test` is a test set with
    the same columns. `progress` is told the share that is done, from any thread. Whatever cannot
    be used raises a `FoldwiseError`.
    """
    return Result.of(in_process.select(data, test, {"target": target, **options}, progress))


def load(path: FilePath) -> "Model":
    """The model in a file that `save`, `foldwise select --model` or a server wrote."""
    text = read_path(path, "/model")
    try:
        return Model(in_process.read_model(text))
    except FoldwiseError as error:
        cause = "It is not JSON." if error.code == "invalid_json" else error.detail
        detail = f"{os.fspath(path)!r} is not a model that Foldwise can read. {cause}"
        raise type(error)(error.code, detail, places=error.places) from None


class Model:
    """A chosen model. `document` holds all of it."""

    def __init__(self, document: ModelDocument) -> None:
        self.document = document
        self.ready = ReadyModel(document)

    def predict(self, data: Data, *, interval: float | None = None, **options: Any) -> Predictions:
        """One result for each row. Columns match by name, and extra ones are ignored."""
        found = in_process.predict(self.ready, data, {"interval": interval, **options})
        return describe_predictions(found)

    def evaluate(
        self, data: Data, *, against: "Model | Result | None" = None, **options: Any
    ) -> "Evaluation":
        """Judge it on fresh labelled rows, as `this`; and compare it with another, as `other`."""
        models = {"this": self.ready}
        if against is not None:
            models["other"] = (against if isinstance(against, Model) else against._chosen()).ready
        return Evaluation.of(in_process.evaluate(models, data, options))

    def save(self, path: FilePath) -> None:
        """As plain JSON, which `load` and a server both read."""
        Path(path).expanduser().write_bytes(self.document.model_copy().saved())

    def __repr__(self) -> str:
        return f"<foldwise.Model for {quoted(self.document.target)}: {self.document.task}>"


class Result(SelectionResponse):  # noqa: PLW1641  Replies are not hashable.
    """A selection's reply, with the model that it chose and its report."""

    _model: "_Lazy[Model] | None" = PrivateAttr(default=None)
    _report: "_Lazy[bytes]" = PrivateAttr()
    _file_name: str | None = PrivateAttr(default=None)

    @classmethod
    def of(cls, selection: Selection) -> Self:
        return cls.holding(
            selection.response,
            selection.document,
            lambda: in_process.report(selection),
            selection.file_name,
        )

    @classmethod
    def holding(
        cls,
        response: SelectionResponse,
        document: Callable[[], ModelDocument] | None,
        report: Callable[[], bytes],
        file_name: str | None = None,
    ) -> Self:
        result = cls.model_construct(**dict(response))
        result._model = _Lazy(lambda: Model(document())) if document else None
        result._report = _Lazy(report)
        result._file_name = file_name
        return result

    def predict(self, data: Data, *, interval: float | None = None, **options: Any) -> Predictions:
        """One result for each row. Columns match by name, and extra ones are ignored."""
        return self._chosen().predict(data, interval=interval, **options)

    def evaluate(
        self, data: Data, *, against: "Model | Result | None" = None, **options: Any
    ) -> "Evaluation":
        """Judge it on fresh labelled rows, as `this`; and compare it with another, as `other`."""
        return self._chosen().evaluate(data, against=against, **options)

    def save(self, path: FilePath) -> None:
        """Write the model as plain JSON, which `load` and a server both read."""
        self._chosen().save(path)

    def report(self) -> str:
        """One self-contained HTML page."""
        return self._report.get().decode()

    def _chosen(self) -> Model:
        if self._model is None:
            detail = "The job kept no model. Submit it with 'save_model', or include 'model'."
            raise UnusableError("no_model", detail)
        return self._model.get()

    def _repr_html_(self) -> str:
        """In a frame, so that neither the notebook's styles nor the report's reach the other."""
        style = "width: 100%; height: 48rem; border: 0"
        page = html.escape(self.report())
        return f'<iframe title="Foldwise report" sandbox style="{style}" srcdoc="{page}"></iframe>'

    def __repr__(self) -> str:
        return selection_text(self, self._file_name)

    __str__ = __repr__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SelectionResponse) and dict(self) == dict(other)


class Evaluation(EvaluationResponse):
    """An evaluation's reply, which prints as `foldwise evaluate` does."""

    @classmethod
    def of(cls, response: EvaluationResponse) -> Self:
        return cls.model_construct(**dict(response))

    def __repr__(self) -> str:
        return evaluation_text(self)

    __str__ = __repr__


class _Lazy(Generic[Value]):
    """Made when it is first wanted, or pickled: what makes it holds the data, or a connection."""

    def __init__(self, make: Callable[[], Value]) -> None:
        self._make = make
        self._made: list[Value] = []

    def get(self) -> Value:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    def __getstate__(self) -> dict[str, list[Value]]:
        return {"_made": [self.get()]}
