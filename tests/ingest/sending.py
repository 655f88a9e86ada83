"""Bodies as clients send them, and tables in a form that compares."""

import io
import json
import zipfile

import httpx
import numpy as np
import pytest
import xlsxwriter

from foldwise.errors import FoldwiseError
from foldwise.ingest.request import Body, read_request
from foldwise.limits import Limits
from foldwise.schemas.selection_request import SelectionSpec


def as_json(request):
    return Body(request if isinstance(request, bytes) else json.dumps(request).encode())


def as_form(dataset, test=None, **fields):
    files = {"dataset": dataset} if test is None else {"dataset": dataset, "test": test}
    request = httpx.Request("POST", "http://localhost", files=files, data=fields)
    return Body(request.read(), request.headers["content-type"])


def read(body, spec_type=SelectionSpec, stored=None, **limits):
    return read_request(body, spec_type, Limits(**limits), (stored or {}).__getitem__)


def from_json(dataset, **limits):
    return read(as_json({"dataset": dataset}), **limits).dataset


def from_file(content, **limits):
    return read(as_form(content), **limits).dataset


def column_of(*cells):
    """A JSON table of one column, named c."""
    return from_json({"columns": ["c"], "data": [[cell] for cell in cells]})


def refusal(action, *arguments, **options):
    with pytest.raises(FoldwiseError) as caught:
        action(*arguments, **options)
    return caught.value


def notices(table):
    return {notice.code: notice.message for notice in table.notices}


def pointer(error):
    return error.places[0].pointer


def contents(table):
    """Each column's name, kind and cells, with None for a missing one."""
    columns = []
    for column in table.columns:
        if column.kind == "categorical":
            labels = table.labels(column.name, as_written=False)
            cells = [(*labels.levels, None)[code] for code in labels.codes]
        else:
            cells = [
                None if np.isnan(cell) else cell for cell in table.numbers(column.name).tolist()
            ]
        columns.append((column.name, column.kind, cells))
    return columns


def written(write, **options):
    file = io.BytesIO()
    write(file, **options)
    return file.getvalue()


def workbook(*sheets):
    """Each sheet is a list of rows, or a dict of cells by (row, column)."""
    file = io.BytesIO()
    options = {"in_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(file, options) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            if isinstance(cells, dict):
                for place, cell in cells.items():
                    sheet.write(*place, cell)
            else:
                for index, row in enumerate(cells):
                    sheet.write_row(index, 0, row)
    return file.getvalue()


def edited_part(content, old, new):
    """A workbook with its XML changed."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(content)) as source,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as edited,
    ):
        for name in source.namelist():
            edited.writestr(name, source.read(name).replace(old, new))
    return file.getvalue()
