"""A request made in Python, as the parts that a form would carry.

The library reads these parts and the client sends them, so the two cannot differ.
"""

import json
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from foldwise.errors import NotFoundError, UnusableError
from foldwise.ingest.files import shown_name

# `spec` as JSON; `dataset` and any `test` as a file or Arrow; the dataset's `file_name`, if any.
Parts = dict[str, bytes | pa.Table]

_KINDS = (
    "Give a path, a pandas or Polars frame, an Arrow table, a list of records, "
    'or a dict such as {"X": …, "y": …}.'
)


def as_parts(data: object, test: object, options: Mapping[str, Any]) -> Parts:
    options, assessment = dict(options), options.get("assessment")
    if test is None and isinstance(assessment, Mapping) and "dataset" in assessment:
        test = (assessment := dict(assessment)).pop("dataset")
        options["assessment"] = assessment
    if "dataset" in options:
        detail = "The data is the first argument: leave out 'dataset'."
        raise UnusableError("invalid_request", detail, "/dataset")
    if _is_matrix(data) and options.get("target") is None and "target" in options:
        options["target"] = "y"
    parts = {"dataset": _as_part(data, "/dataset")}
    if name := file_name(data):
        parts["file_name"] = name.encode()
    if test is not None:
        parts["test"] = _as_part(test, "/assessment/dataset")
    try:
        return parts | {"spec": json.dumps(options, default=_plain).encode()}
    except TypeError as error:
        raise UnusableError("invalid_request", f"An option cannot be used: {error}") from None


def file_name(data: object) -> str | None:
    return shown_name(os.fsencode(data)) if isinstance(data, str | os.PathLike) else None


def read_path(path: str | os.PathLike[str], pointer: str) -> bytes:
    name = repr(os.fspath(path)[-300:])
    try:
        return Path(path).expanduser().read_bytes()
    except FileNotFoundError:
        detail = f"There is no file {name}. Check its name and folder."
        raise NotFoundError("file_not_found", detail, pointer) from None
    except (OSError, ValueError) as error:
        detail = f"{name} cannot be read: {getattr(error, 'strerror', error)}."
        raise UnusableError("unreadable_file", detail, pointer) from None


def _as_part(data: Any, pointer: str) -> bytes | pa.Table:
    if isinstance(data, str | os.PathLike):
        return read_path(data, pointer)
    if isinstance(data, list | np.ndarray):
        has_names = isinstance(data, list) and all(isinstance(row, Mapping) for row in data[:1])
        data = {"records" if has_names else "X": data}
    try:
        if _is_matrix(data):
            return _from_matrix(data["X"], data.get("y"), pointer)
        if _is_columns(data):
            return pa.table({str(name): _as_array(column) for name, column in data.items()})
        if isinstance(data, Mapping):
            return _from_json_form(data)
        if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
            return _from_pandas(data)
        if type(data).__module__.startswith("polars.dataframe"):
            return data.to_arrow()  # In types that Parquet also has, unlike its stream.
        if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):  # Not a Series.
            return pa.table(data)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        detail = f"The data cannot be read as a table: {str(error)[:300]}"
        raise UnusableError("invalid_dataset", detail, pointer) from None
    detail = f"A {type(data).__name__} is not a dataset. {_KINDS}"
    raise UnusableError("invalid_dataset", detail, pointer)


def _is_columns(data: Any) -> bool:
    """A dict of columns by name, as `pandas.DataFrame` takes."""
    if not isinstance(data, Mapping) or data.keys() & {"records", "columns", "X"}:
        return False
    return len(data) > 1 and all(isinstance(own, list | np.ndarray) for own in data.values())


def _is_matrix(data: Any) -> bool:
    """The matrix form, holding an array or a frame."""
    is_form = isinstance(data, Mapping) and set(data) <= {"X", "y"}
    return is_form and hasattr(data.get("X"), "__array__")


def _from_matrix(x: Any, y: Any, pointer: str) -> pa.Table:
    if np.ndim(x) != 2 or (y is not None and np.shape(y) != (len(x),)):
        raise ValueError("'X' must be rows by columns, and 'y' one value for each row.")
    if hasattr(x, "__arrow_c_stream__"):  # It keeps its names, so that new rows match by them.
        table: pa.Table = _as_part(x, pointer)
    else:
        table = pa.table({f"x{at}": _as_array(column) for at, column in enumerate(np.asarray(x).T)})
    return table if y is None else table.append_column("y", _as_array(np.asarray(y)))


def _from_pandas(frame: Any) -> pa.Table:
    """A named index is a column. Row numbers are not, but unnamed dates earn a notice."""
    index, index_names = frame.index, []
    columns = [(str(name), column) for name, column in frame.items()]
    for level, name in enumerate(index.names):
        values = index.get_level_values(level)
        if name not in frame.columns and (name is not None or values.dtype.kind == "M"):
            index_names.append(f"__index_level_{level}__" if name is None else str(name))
            columns.append((index_names[-1], values))
    arrays, names = [_as_array(column) for _, column in columns], [name for name, _ in columns]
    return pa.table(arrays, names, metadata={"pandas": json.dumps({"index_columns": index_names})})


def _as_array(column: Any) -> pa.Array:
    """What Arrow has no plain type for, such as numbers among words, is read as text."""
    try:
        array = pa.array(column, from_pandas=True)
        kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
        if not isinstance(kind, pa.ExtensionType):  # pandas' periods and intervals.
            return array
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    return pa.array([None if cell is None else str(cell) for cell in column], pa.string())


def _from_json_form(form: Mapping[str, Any]) -> bytes:
    text = msgspec.json.encode(form, enc_hook=_plain)
    if b"null" in text:  # msgspec writes it for NaN, which is missing, and infinity, which is not.
        text = msgspec.json.encode(_spelled(msgspec.to_builtins(form, enc_hook=_plain)))
    return text


def _spelled(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_spelled, value))
    return "1e999" if isinstance(value, float) and math.isinf(value) else value


def _plain(value: Any) -> Any:
    """What JSON can hold of a value from pydantic, NumPy or pandas."""
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range | set):
        return sorted(value) if isinstance(value, set) else list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not a number, a string, a list or a dict.")
