"""Which features hold time, however it is stored, and whether it plainly orders the rows.

A price, an id and a year of birth can have the very cells of a date. So numbers count as time only
if they follow the calendar as no measurement would, or if their name says that they do.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from foldwise.data.arrays import Floats
from foldwise.data.timeline import instants_of, spacing_of
from foldwise.ingest.numeric_dates import TICKS, part_numbers, to_days
from foldwise.model.inputs import DateFormat, DatePart
from foldwise.planning.modelling_data import ModellingData
from foldwise.planning.names import Hint, hint_in, words_in

_TIME = re.compile(
    r"\w*(date|time|stamp)|datum|fecha|epoch|unix|ts|dt|ds|t|at|when|day|period|week|month|quarter"
)
_DATE = re.compile(r"date(time)?|datum|fecha")
_CLOCK = re.compile(r"time(stamp)?|stamp|epoch|unix\w*|ts|dt|at")
_NOT_A_TIME = re.compile(  # revenue_per_day and sales_to_date are amounts.
    r"per|to|(candi|man|vali)dates?|(life|over|run|up|down|full|part|play|air)time"
)
_YEAR = re.compile(r"year|yr|yyyy|jahr|ann[eé]e|a[nñ]o")
# When a person or a thing began, and not when its row was observed.
_BIRTH = re.compile(r"\w*(birth|born)\w*|[dy]ob")
_ORIGIN = re.compile(r"\w*(buil[dt]|blt|construct|remod|renov)\w*|model|vintage|founded|cohort")
_PARTS: dict[DatePart, re.Pattern[str]] = {
    "month": re.compile(r"month|mo|mon|mnth|mm|monat|mois|mes"),
    "day": re.compile(r"day|dd|day of month"),
    "hour": re.compile(r"hour|hr|hh"),
    "quarter": re.compile(r"quarter|qtr|q"),
    "week": re.compile(r"week|wk"),
}
_FEW_INSTANTS = 12
_ENOUGH_INSTANTS = 36  # To go forward, though the rows are no series.
_MOSTLY = 0.9
_MOST_BLANK = 0.3
_ONE_CLOCK = 0.99


@dataclass(frozen=True)
class TimeColumn:
    name: str
    times: Floats  # Of the usable rows.
    is_certain: bool  # That it holds dates, in whatever order the rows are.
    form: DateFormat | None = None  # Dates and whole years need none.
    parts: dict[DatePart, str] = field(default_factory=dict)
    is_count: bool = False  # Such as t = 1, 2, 3, which may as well be the x of a curve to fit.

    @property
    def is_in_order(self) -> bool:
        """Sorted either way, as a whole or within each of several series."""
        steps = np.diff(self.times[~np.isnan(self.times)])
        forward, back = int((steps > 0).sum()), int((steps < 0).sum())
        return min(forward, back) <= (1 - _MOSTLY) * (forward + back)

    @property
    def is_series(self) -> bool:
        """Evenly spaced, with about as many rows at each instant."""
        instants, counts = np.unique(self.times[~np.isnan(self.times)], return_counts=True)
        is_even = abs(np.diff(instants) / spacing_of(instants) - 1) < 0.15
        is_full = abs(counts / np.median(counts) - 1) < 0.15
        return bool(is_even.mean() > 0.7 and is_full.mean() > 0.7)

    @property
    def orders_rows(self) -> bool:
        is_long = len(instants_of(self.times)) >= _ENOUGH_INSTANTS
        if np.isnan(self.times).mean() > 1 - _MOSTLY:  # Only some customers have a date of leaving.
            return is_long and self.is_in_order
        if self.is_count:
            return False
        if self.is_certain:
            return is_long or self.is_series
        if self.form is None:  # Cars and films are sorted by their year too.
            return self.is_series and self.is_in_order
        return self.is_series or (is_long and self.is_in_order)


def time_columns(data: ModellingData) -> list[TimeColumn]:
    """The features that could order the rows. Of those that give one order, only the plainest."""
    features, rows = data.sample.features, data.sample.rows[:_FEW_INSTANTS]
    head = features.values[rows][:, features.numeric]
    # Most columns of a wide table are ruled out at a glance: a time is large, or it counts up.
    may_be = ~(abs(head) < 1000).all(axis=0) | (np.diff(head, axis=0) >= 0).all(axis=0)
    pairs = zip(data.inputs.numeric, np.ravel(may_be).tolist(), strict=True)
    columns = (as_time(c.name, data) for c, passes in pairs if passes or c.kind == "date")
    found = [own for own in columns if own and _may_order_rows(own)]
    found.sort(key=lambda own: -len(instants_of(own.times)))
    found.sort(key=lambda own: (not own.orders_rows, not own.is_in_order, not own.is_certain))
    return found[:1] + [own for own in found[1:] if not _follows(own.times, found[0].times)]


def _may_order_rows(column: TimeColumn) -> bool:
    words = words_in(column.name)
    if len(instants_of(column.times)) < _FEW_INSTANTS or any(map(_BIRTH.fullmatch, words)):
        return False
    if any(map(_ORIGIN.fullmatch, words)):  # But nightly builds are a series.
        return column.is_certain and column.is_in_order and column.is_series
    most_blank = _MOST_BLANK if column.is_certain else 1 - _MOSTLY
    return bool(np.isnan(column.times).mean() <= most_blank)


def as_time(name: str, data: ModellingData) -> TimeColumn | None:
    column, rows = data.table.columns[position := data.table.positions[name]], data.sample.rows
    if column.kind == "date":
        return TimeColumn(name, data.table.numbers(name)[rows], is_certain=True)
    words = words_in(name)
    if any(map(_NOT_A_TIME.fullmatch, words)):
        words = []
    is_year = any(map(_YEAR.fullmatch, words))
    is_named = is_year or any(map(_TIME.fullmatch, words))
    if (not is_named and abs(data.table.values[rows[0], position]) < 1000) or column.notation.unit:
        return None
    numbers = data.table.numbers(name)[rows]
    if len(values := instants_of(numbers)) < 2 - is_year or (
        hint_in(name) == Hint.ID and not is_named
    ):
        return None
    if values[0] >= 1500 and values[-1] <= 2200 and not (values % 1).any():
        return _years(name, numbers, data) if is_year or (is_named and len(words) == 1) else None
    for form, is_evident in _formats(values) if len(values) > 1 else ():
        if (is_named or is_evident) and not np.isnan(to_days(values, form, {})).any():
            says_so = any(
                _DATE.fullmatch(word) or (form in TICKS and _CLOCK.fullmatch(word))
                for word in words
            )
            is_certain = says_so or (is_named and is_evident)
            return TimeColumn(name, to_days(numbers, form, {}), is_certain, form)
    count = TimeColumn(name, numbers, is_certain=False, is_count=True)
    is_bare = is_named and len(words) == 1
    return count if is_bare and (np.diff(numbers) >= 0).all() and count.is_series else None


def _formats(values: Floats) -> Iterator[tuple[DateFormat, bool]]:
    """Each that suits their size, and whether these distinct values show it without a name."""
    low, high, steps = values[0], values[-1], np.diff(values)
    are_many = len(values) >= 2 * _FEW_INSTANTS
    if low >= 1500 and high <= 2200:
        yield "yyyy.mm", are_many
        months = 12 * steps
        if (abs(months - months.round()) < 0.13).all() and months.min() > 0.8:
            is_regular = round(months.min()) in (1, 3) and float(months.max()) < 4
            yield "year_in_months", are_many and is_regular
        yield "decimal_year", False
    if low >= 15_000 and high <= 60_000:  # 1941 to 2064.
        yield "excel", False
    if low >= 1800_01 and high <= 2100_12:
        yield "yyyymm", are_many
    if low >= 1800_01_01 and high <= 2100_12_31:
        yield "yyyymmdd", are_many and high - low > 31
    for form, ticks in TICKS.items():
        if 1e7 <= max(high, -low) / ticks < 1e10:
            on_the_minute = not (values / ticks % 60).any()
            if on_the_minute or (low / ticks > 3e8 and high / ticks < 4.2e9):  # 1979 to 2103.
                yield form, are_many and on_the_minute


def _years(name: str, years: Floats, data: ModellingData) -> TimeColumn:
    """With the columns that are named alike, such as `sale_month` beside `sale_year`."""
    rest = [word for word in words_in(name) if not _YEAR.fullmatch(word)]
    names = data.inputs.names
    own_words = {" ".join(w for w in words_in(other) if w not in rest): other for other in names}
    named = {
        part: other
        for part, pattern in _PARTS.items()
        for words, other in own_words.items()
        if pattern.fullmatch(words) and set(rest) <= set(words_in(other))
    }
    cells = {part: part_numbers(data.table, c)[data.sample.rows] for part, c in named.items()}
    ways: list[list[DatePart]] = [["month", "day", "hour"], ["month", "day"], ["week"]]
    ways += [["month"], ["quarter"]]
    for parts in ways:
        if named.keys() >= set(parts):
            own = {part: cells[part] for part in parts}
            days = to_days(years, "year", own)
            is_weekday = "day" in own and own["day"].max() <= 7 and np.ptp(own["month"]) > 0
            if not is_weekday and (np.isnan(days) == np.isnan(sum(own.values(), years))).all():
                return TimeColumn(name, days, False, "year", {part: named[part] for part in parts})
    return TimeColumn(name, years, is_certain=False)


def _follows(times: Floats, others: Floats) -> bool:
    """As a year follows its date, or a delivery its order."""
    are_known = ~np.isnan(times + others)
    pairs = times[are_known], others[are_known]
    return bool(are_known.sum() > 1 and np.corrcoef(*pairs)[0, 1] > _ONE_CLOCK)
