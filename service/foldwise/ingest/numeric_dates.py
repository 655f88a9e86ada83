"""Dates that are stored as numbers, in one column or in several, as days since 1970."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from foldwise.data.arrays import Floats, Ints
from foldwise.data.table import Column, Table
from foldwise.data.timeline import first_days
from foldwise.ingest.spellings import MONTHS, SECONDS_A_DAY
from foldwise.model.inputs import DateFormat, DatePart

TICKS: dict[DateFormat, float] = {"unix_s": 1, "unix_ms": 1e3, "unix_us": 1e6, "unix_ns": 1e9}
_EXCEL_1970 = 25_569
_FURTHEST = 150_000  # Days from 1970.
_ROUNDING = 0.06  # Of a month, in a year written with two decimals.


def with_dates(
    table: Table, name: str, form: DateFormat, parts: Mapping[DatePart, str], rows: Ints
) -> Table:
    """The table with that column as dates. A cell of `rows` that makes none is an error."""
    numbers, position = table.numbers(name), table.positions[name]
    cells = {part: part_numbers(table, column) for part, column in parts.items()}
    days = to_days(numbers, form, cells)
    if len(bad := rows[(np.isnan(days) & ~np.isnan(sum(cells.values(), numbers)))[rows]]):
        row = int(bad[0])
        if part := _impossible_part(numbers[[row]], {p: own[[row]] for p, own in cells.items()}):
            name, problem = parts[part], f"is not a possible {part}. Correct it."
        else:
            what = "a year" if parts else f"a date in the format '{form}'"
            problem = f"is not {what}, as in training. Correct it, or write it as 2024-01-31."
        raise table.cell_error("wrong_column_kind", row, name, problem)
    values, columns = table.values.copy(), list(table.columns)
    values[:, position], columns[position] = days, Column(name, "date")
    return replace(table, columns=tuple(columns), values=values)


def _impossible_part(year: Floats, parts: Mapping[DatePart, Floats]) -> DatePart | None:
    """Of one row that makes no date: the first that spoils it, unless the year does."""
    if np.isnan(_calendar(year)):
        return None
    so_far: dict[DatePart, Floats] = {}
    for part in sorted(parts, key=lambda part: (part == "hour", part == "day")):
        so_far[part] = parts[part]
        if np.isnan(to_days(year, "year", so_far)):
            return part
    return None


def part_numbers(table: Table, name: str) -> Floats:
    """Months may be named, and quarters be Q1 to Q4. Other text counts as −1, which is no part."""
    if table.columns[table.positions[name]].kind != "categorical":
        return table.numbers(name)
    labels = table.labels(name, as_written=False)
    words = [str(level).strip().lower().removeprefix("q") for level in labels.levels]
    numbers = [float(word) if word.isdecimal() else MONTHS.get(word, -1) for word in words]
    return np.array([*numbers, np.nan], float)[labels.codes]


@np.errstate(all="ignore")
def to_days(numbers: Floats, form: DateFormat, parts: Mapping[DatePart, Floats]) -> Floats:
    """NaN where they make no date."""
    if form in TICKS:
        days = numbers / TICKS[form] / SECONDS_A_DAY
        # Another unit is out by a factor of a thousand: far too late, or all in early 1970.
        is_too_small = len(days) and 0 < np.fmax.reduce(abs(days)) < 50 and (days % 1 > 0).any()
        return np.where((abs(days) < _FURTHEST) & ~np.bool_(is_too_small), days, np.nan)
    if form == "excel":
        days = np.round((numbers - _EXCEL_1970) * SECONDS_A_DAY) / SECONDS_A_DAY
        return np.where(abs(days) < _FURTHEST, days, np.nan)
    if form == "yyyymmdd":
        return _calendar(numbers // 10_000, numbers // 100 % 100, numbers % 100)
    if form == "yyyymm":
        return _calendar(numbers // 100, numbers % 100)
    if form == "yyyy.mm":
        return _calendar(numbers // 1, (100 * (numbers % 1)).round(6))
    if form == "year_in_months":
        years, months = np.divmod(np.floor(12 * numbers + _ROUNDING), 12)
        return _calendar(years, months + 1)
    if form == "decimal_year":
        start, end = _calendar(numbers // 1), _calendar(numbers // 1 + 1)
        return np.asarray(np.round(start + numbers % 1 * (end - start)))
    if "week" in parts:
        fourth = _calendar(numbers, 1, 4)  # Always in the first ISO week.
        mondays = fourth - (fourth + 3) % 7 + 7 * (parts["week"] - 1)
        return np.where(np.isin(parts["week"], range(54)), mondays, np.nan)
    months = 3 * parts["quarter"] - 2 if "quarter" in parts else parts.get("month", np.ones(1))
    hours = parts.get("hour", np.zeros(1))
    hours = np.where(np.isin(hours, range(25)), hours, np.nan)
    return np.asarray((24 * _calendar(numbers, months, parts.get("day", np.ones(1))) + hours) / 24)


def _calendar(years: Floats, months: Floats | int = 1, days: Floats | int = 1) -> Floats:
    is_valid = (years % 1 == 0) & (years >= 1000) & (years < 3000) & np.isin(months, range(1, 13))
    count = np.where(is_valid, 12 * (years - 1970) + months - 1, 0).astype(np.int64)
    found = first_days(count) + days - 1
    is_valid &= np.isin(days, range(1, 32)) & (found < first_days(count + 1))
    return np.where(is_valid, found, np.nan)
