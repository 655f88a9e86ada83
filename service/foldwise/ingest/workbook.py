"""Excel workbooks: calamine reads the cells, and the XML tells which of them are formulas."""

import io
import re
import zipfile
import zlib
from itertools import chain
from typing import Any
from xml.etree import ElementTree

import msgspec
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.data.table import level_key
from foldwise.errors import UnparseableError, quoted
from foldwise.fields import Notice, notice
from foldwise.ingest.cells import Cells, read_scalars
from foldwise.ingest.layout import HEAD_ROWS, decimal_mark, find_header, with_empty_rows_marked
from foldwise.ingest.words import Speller
from foldwise.ingest.workbook_limits import checked_parts, column_number
from foldwise.limits import Limits
from foldwise.wording import counted

Rows = list[list[Any]]

_DAMAGE = (zipfile.BadZipFile, zlib.error, CalamineError, EOFError, RuntimeError, ValueError)
_FORMULA = re.compile(
    rb"""<(?:\w+:)?c\b[^<>]*?\sr=["'](?P<column>[A-Z]{1,3})(?P<row>[1-9]\d{0,6})[^<>]*+(?<!/)>\s*"""
    rb"<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>(?P<formula>[^<]*+)<[^<>]*+>)\s*"
    rb"(?:<(?:\w+:)?v\b[^<>]*+>(?P<value>[^<\s]*+))?"
)
# Over a range in one column, or a table's column by name.
_AGGREGATE = re.compile(
    rb"\b(SUBTOTAL\(|(SUM|AVERAGE|MEDIAN)\((\$?(?P<column>[A-Z]+)\$?\d+:\$?(?P=column)\$?\d|\w*\[\w))"
)
_MOST_TOTAL_ROWS = 4  # More are a running sum, or each row's share of the whole.


def read_workbook(content: bytes, limits: Limits, pointer: str) -> Cells:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            parts = checked_parts(archive, limits, pointer)
        name, rows, notices = _first_table(CalamineWorkbook.from_filelike(_repacked(parts)))
    except _DAMAGE:
        detail = "The workbook is damaged or encrypted. Save it again as xlsx, or as CSV."
        raise UnparseableError("invalid_file", detail, pointer) from None
    sheet = _sheet_xml(name, parts)
    if b' t="e"' in sheet:
        message = "The sheet has cells with errors such as #DIV/0!. They count as missing."
        notices.append(notice("error_cells", message))
    if re.search(rb"f[ >]", sheet):
        formulas = list(_FORMULA.finditer(sheet))
        rows, of_totals = _without_total_rows(rows, formulas)
        formulas = [own for own in formulas if int(own["row"]) <= len(rows)]
        notices += of_totals + _empty_unsaved(rows, formulas, parts["xl/workbook.xml"])

    head = [[level_key(cell, as_written=True) for cell in row] for row in rows[:HEAD_ROWS]]
    header, of_header = find_header(head, pointer)
    names = [
        cell.strip() if isinstance(cell, str) else name
        for cell, name in zip(rows[header], head[header], strict=True)
    ]
    data = rows[header + 1 :]
    mark = decimal_mark([cell for cell in row if isinstance(cell, str)] for row in data[:HEAD_ROWS])
    # Dates and durations become ISO 8601 text.
    scalars = chain.from_iterable(msgspec.json.decode(msgspec.json.encode(data)))
    values, spellings = read_scalars(scalars, words := Speller(), mark or ".")
    values, spellings = values.reshape(-1, len(names)), spellings.reshape(-1, len(names))
    cells = Cells(names, values, spellings, words.finish(spellings), "typed_file", mark)
    cells.notices = notices + of_header
    return with_empty_rows_marked(cells)


def _repacked(parts: dict[str, bytes]) -> io.BytesIO:
    """calamine refuses some archives that Excel and Python read, so it gets the checked parts."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in parts.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    file.seek(0)
    return file


def _first_table(workbook: CalamineWorkbook) -> tuple[str, Rows, list[Notice]]:
    """The first visible sheet, passing over any that holds just a note."""
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    chosen = None
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        is_table = min(sheet.height, sheet.width) > 1
        if is_table or chosen is None or sheet.height > chosen.height:
            chosen = sheet
        if is_table:
            break
    if chosen is None:
        return "", [], []
    message = f"Only the sheet {quoted(chosen.name)} was read. To use another, move it first."
    notices = [notice("other_sheets_ignored", message)] if len(names) > 1 else []
    return chosen.name, chosen.to_python(skip_empty_area=False), notices


def _sheet_xml(name: str, parts: dict[str, bytes]) -> bytes:
    """The workbook gives each sheet's name a relationship, and that names its part."""
    try:
        sheets = ElementTree.fromstring(parts["xl/workbook.xml"]).iterfind(".//{*}sheet")
        sheet = next(own for own in sheets if own.get("name") == name)
        key = next(value for key, value in sheet.items() if key.endswith("}id"))
        links = ElementTree.fromstring(parts["xl/_rels/workbook.xml.rels"])
        target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
        return parts[target[1:] if target.startswith("/") else f"xl/{target}"]
    except (ElementTree.ParseError, LookupError, StopIteration, ValueError):
        return b""


def _without_total_rows(rows: Rows, formulas: list[re.Match[bytes]]) -> tuple[Rows, list[Notice]]:
    totals = {int(own["row"]) for own in formulas if _AGGREGATE.search(own["formula"] or b"")}
    height = len(rows)
    if len(totals) <= min(_MOST_TOTAL_ROWS, height / 3):
        while height in totals or (height and height < len(rows) and set(rows[height - 1]) == {""}):
            height -= 1
    message = (
        f"The sheet ends in formulas over whole columns, so what is below its row {height} was "
        "left out as totals. If that is data, paste it as values."
    )
    return rows[:height], [notice("total_row_dropped", message)] * (height < len(rows))


def _empty_unsaved(rows: Rows, formulas: list[re.Match[bytes]], workbook: bytes) -> list[Notice]:
    """Programs that cannot compute formulas save no value, or 0 with a request to recalculate."""
    if b"fullCalcOnLoad" in workbook and all(own["value"] in (None, b"", b"0") for own in formulas):
        unsaved = formulas
    else:
        unsaved = [own for own in formulas if not own["value"] and b'"str"' not in own[0]]
    if not unsaved:
        return []
    for own in unsaved:
        row, column = rows[int(own["row"]) - 1], column_number(own["column"])
        if column <= len(row):
            row[column - 1] = ""
    message = (
        f"The sheet holds no value for {counted(len(unsaved), 'formula')}, such as the one in "
        f"{(unsaved[0]['column'] + unsaved[0]['row']).decode()}, so such a cell counts as missing. "
        "To have it computed, open the workbook in a spreadsheet program and save it."
    )
    return [notice("formulas_without_values", message)]
