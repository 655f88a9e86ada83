"""The ways in which people write numbers, durations and dates.

Each spelling is read under two conventions, NaN where it does not fit one, and its column decides
between them: a decimal point or a decimal comma; the day first or the month first.
"""

import math
import re
import zlib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from enum import IntEnum
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.data.arrays import Floats
from foldwise.data.table import BOOLEANS, MISSING_MARKERS, Label
from foldwise.parallel import parallel_map


class Sort(IntEnum):
    MISSING = 0
    NUMBER = 1
    DATE = 2
    TEXT = 3
    QUANTITY = 4  # "40 mg", but also "2B": its column decides whether it is a number or text.


class Reading(NamedTuple):
    sort: Sort
    first: float = math.nan  # With a decimal point, or the day first.
    second: float = math.nan  # With a decimal comma, or the month first.
    unit: int = 0  # Equal for equal units, and 0 for none.


_MISSING, _TEXT = Reading(Sort.MISSING), Reading(Sort.TEXT)
_INFINITE = Reading(Sort.TEXT, math.inf, math.inf)  # Text, since "inf" may be a level.
SECONDS = "s"  # The unit of every duration.
_SPACES = " \u00a0\u202f\u2009"
# Letters before a number make a label, such as "Plan 2", unless they are one of these.
_CURRENCY = (
    "(?:[A-Z]{0,2}[$¢-¥฿₠-₿]|(?i:kr|rs|rp|s?fr|zł|kč|lei)[.]?|AED|ARS|AUD|BDT|BGN|"
    "BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|LKR|MXN|"
    "MYR|NGN|NOK|NZD|PHP|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR)"
)
_IS_SIGN = re.compile(f"{_CURRENCY}|%|")
_WORD = r"[^\W\d_]{1,12}(?:(?<=[mt])[23]|\.)?"
_AMOUNT = re.compile(
    rf"(?P<sign>[-+−(]?)(?P<before>{_CURRENCY}?)[{_SPACES}]?(?P<late_sign>[-−]?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'’{_SPACES}]*[0-9])?\.?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"[{_SPACES}]?(?P<after>{_CURRENCY}|[%‰°\"″]|[°/]?{_WORD}(?:[ /·]{_WORD}){{0,2}}|)"
    r"(?P<close>[-)]?)"
)
_INFINITY = re.compile(r"[-+−]?(inf|infinity|∞|1\.#inf)", re.IGNORECASE)
_SECONDS = r"(?P<seconds>\d+(?:\.\d+)?)"
_DURATIONS = [  # As clocks, Python and pandas write them; and ISO 8601.
    re.compile(pattern, re.ASCII)
    for pattern in [
        r"(?:(?P<days>-?\d+) days?,? \+?|(?P<minus>-))?"
        rf"(?P<hours>\d+):(?P<minutes>[0-5]\d):(?=[0-5]\d(?!\d)){_SECONDS}",
        r"(?P<minus>-)?P(?=\d+DT|T\d|\d+D$)(?:(?P<days>\d+)D)?"
        rf"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:{_SECONDS}S)?)?",
    ]
]
_DIGITS = {
    mark: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{other}'’{_SPACES}])(?:\d{{3}}\1)*\d{{3}}{lakhs})(?:[{mark}]\d*)?"
    )
    for mark, other, lakhs in [(".", ",", r"|[1-9]\d?(?:,\d\d)+,\d{3}"), (",", ".", "")]
}
_BARE_DIGITS = {
    ".": str.maketrans("", "", f",'’{_SPACES}"),
    ",": str.maketrans(",", ".", f".'’{_SPACES}"),
}

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_NOT_UNITS = {*MONTHS, "am", "pm", "st", "nd", "rd", "th"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?", re.ASCII)
_ZONES = {  # Hours east of UTC. Where a name has several meanings, the commonest.
    name: hours
    for hours, names in {
        -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT",
        -4: "EDT AST", -3: "ADT BRT", 0: "Z UTC GMT WET", 1: "CET BST WEST WAT", 2: "CEST EET SAST",
        3: "EEST MSK EAT", 5.5: "IST", 8: "SGT HKT AWST", 9: "JST KST", 9.5: "ACST", 10: "AEST",
        10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
    }.items()
    for name in names.split()
}  # fmt: skip
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:(?:UTC|GMT)?(?P<zone>[-+]\d\d?):?(?P<zone_minutes>\d\d)?)?)?"
    rf"(?: ?(?P<zone_name>{'|'.join(_ZONES)}))?"
)
_DAY, _YEAR, _NAME = r"(?P<day>\d\d?)", r"(?P<year>\d{4}|\d\d)", r"(?P<month>[a-z]{3,9})\.?"
_CENTURY = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
_WEEKDAYS = "mon|tue|wed|thu|fri|sat|sun"
_WEEKDAY, _ORDINAL = rf"(?:(?:{_WEEKDAYS})[a-z]*,? )?", r"(?:st|nd|rd|th|\.)?"
_DATES = [
    re.compile(pattern + _TIME, re.ASCII | re.IGNORECASE)
    for pattern in [
        rf"{_DAY}(?P<either_order>[-/])(?P<month>\d\d?)(?P=either_order){_YEAR}",
        rf"(?P<year>\d{{4}})([-/.])(?P<month>\d\d?)\2{_DAY}",
        rf"{_DAY}\. ?(?P<month>\d\d?)\. ?(?P<year>\d{{4}})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_WEEKDAY}{_DAY}{_ORDINAL}[- /]?{_NAME},?[- /]?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}[- ]{_DAY}{_ORDINAL},?[- ]{_YEAR}",
        r"(?P<year>(?:19|20)\d\d)(?:-|[- ]?M(?=\d))(?P<month>\d\d|(?<=M)\d)",
        rf"(?P<month>\d\d)[-/]{_CENTURY}",
        rf"{_NAME}[- ](?P<year>\d{{4}})",
        rf"{_NAME}(?:-| ?')(?P<year>\d\d)",
        rf"{_CENTURY}[- ]{_NAME}",
        rf"{_CENTURY}[- :]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[- /]{_CENTURY}",
        rf"{_CENTURY}[- ]?W(?P<week>\d\d?)(?:-(?P<day>[1-7]))?",
    ]
]
_MAY_BE_DATE = re.compile(
    r"\d[\w.]*[- /.,:]|\d\d?[a-z]{3}\d|[a-z]{3,9}[-., '].*\d\d|\d{4}[mqw]\d|q\d", re.IGNORECASE
)
_FEW_WORDS = 500
_BULK_PATTERNS = [
    r"^[12]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?$",
    r"^([A-Za-z]|[0-9a-f]{8}-[0-9a-f]{4}-)",  # Text, unless the next pattern matches too.
    rf"^((?i:{'|'.join(MONTHS)}|{_WEEKDAYS}|q[1-4]|true|false|n[au/]|inf)|{_CURRENCY}|PT|P\d+D)",
]
_LONGEST = 400  # More digits than any float has.
SECONDS_A_DAY = 86_400
_EPOCHS = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC)  # With no zone, a time is UTC.


def read_words(words: list[Label]) -> Floats:
    """A row for each word's `Reading`. Of many words, Arrow settles the names and timestamps."""
    readings = np.tile(np.array(_TEXT), (len(words), 1))
    is_left = np.ones(len(words), np.bool_)
    if len(words) > _FEW_WORDS:
        texts = pa.array(list(map(str, words)), pa.large_string())
        is_iso, is_name, may_be_more = parallel_map(
            lambda pattern: np.asarray(pc.match_substring_regex(texts, pattern)), _BULK_PATTERNS
        )
        is_left = may_be_more | ~is_name
        with suppress(pa.ArrowInvalid):  # One is not in the calendar.
            microseconds = np.asarray(texts.filter(is_iso).cast(pa.timestamp("us"))).view(np.int64)
            readings[is_iso, 0] = Sort.DATE
            readings[is_iso, 1:3] = (microseconds / 1e6 / SECONDS_A_DAY)[:, None]
            is_left &= ~is_iso
    left = np.flatnonzero(is_left)
    numbers = chain.from_iterable(read_word(words[index]) for index in left.tolist())
    readings[left] = np.fromiter(numbers, np.float64).reshape(-1, len(_TEXT))
    return readings


def read_word(word: Label) -> Reading:
    text = str(word).strip()
    if text in MISSING_MARKERS:
        return _MISSING
    if (truth := BOOLEANS.get(text.lower())) is not None:
        return Reading(Sort.NUMBER, truth, truth)
    if not isinstance(word, str):
        return Reading(Sort.NUMBER, float(text), float(text))
    if len(text) > _LONGEST:
        return _TEXT
    if found := _read_iso_date(text) or read_number(text) or _read_date(text):
        return found
    return _INFINITE if _INFINITY.fullmatch(text) else _read_duration(text) or _TEXT


def unit_of(word: Label) -> str:
    """As written, of a word whose reading has one."""
    amount = _AMOUNT.fullmatch(str(word).strip())
    return amount["before"] + amount["after"] if amount else SECONDS


@lru_cache(1024)
def unit_key(unit: str) -> int:
    """Case, points and a plural do not change a unit, but m is not M."""
    if len(unit := unit.replace(".", "")) > 1:
        unit = unit.lower().removesuffix("s" * (len(unit) > 2 and "/" not in unit))
    return zlib.crc32(unit.encode())


@lru_cache(1024)
def is_sign(unit: str) -> bool:
    """Whether it is a currency or %, so that what it stands by is surely a number."""
    return bool(_IS_SIGN.fullmatch(unit))


def read_number(text: str) -> Reading | None:
    amount = _AMOUNT.fullmatch(text)
    if not amount:
        return None
    sign, before, late_sign, digits, exponent, after, close = amount.groups("")
    signs = sign + late_sign + close
    if signs not in ("", "+", "-", "−", "()") or after.lower() in _NOT_UNITS:
        return None
    if close == "-" and digits.isdigit() and len(digits) < 2:  # A grade, such as 2-.
        return None
    minus = "" if signs in ("", "+") else "-"
    exponent = exponent or ("e-2" if after == "%" else "")
    if digits.isdigit():
        point = comma = float(minus + digits + exponent)
    else:
        point, comma = (
            float(minus + digits.translate(_BARE_DIGITS[mark]) + exponent)
            if _DIGITS[mark].fullmatch(digits)
            else math.nan
            for mark in ".,"
        )
    if math.isnan(point) and math.isnan(comma):
        return None
    unit = before + after
    if digits.endswith(".") and not is_sign(unit):  # An item of a list, such as "1. Married".
        return None
    return Reading(Sort.NUMBER if is_sign(unit) else Sort.QUANTITY, point, comma, unit_key(unit))


def _read_duration(text: str) -> Reading | None:
    if not (found := _DURATIONS[0].fullmatch(text) or _DURATIONS[1].fullmatch(text)):
        return None
    days, hours, minutes, seconds = (
        float(found[part] or 0) for part in ("days", "hours", "minutes", "seconds")
    )
    seconds = (((24 * days + hours) * 60 + minutes) * 60 + seconds) * (-1 if found["minus"] else 1)
    return Reading(Sort.QUANTITY, seconds, seconds, unit_key(SECONDS))


def _read_iso_date(text: str) -> Reading | None:
    if not _ISO_DATE.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    days = (moment - _EPOCHS[bool(moment.tzinfo)]).total_seconds() / SECONDS_A_DAY
    return Reading(Sort.DATE, days, days)


def _read_date(text: str) -> Reading | None:
    if not _MAY_BE_DATE.match(text):
        return None
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not found:
        return None
    parts = found.groupdict("")
    day, month = int(parts.get("day") or 1), parts.get("month", "").lower()
    month_number = int(month) if month.isdigit() else MONTHS.get(month, 0)
    if "quarter" in parts:
        month_number = 3 * int(parts["quarter"]) - 2
    if "week" in parts:  # Counted on from the first, since some calendars have a week 0 or 53.
        if (week := int(parts["week"])) > 53:
            return None
        moment = date.fromisocalendar(int(parts["year"]), 1, day) + timedelta(weeks=week - 1)
        parts["year"], month_number, day = str(moment.year), moment.month, moment.day
    first = _days(parts, month_number, day)
    second = _days(parts, day, month_number) if "either_order" in parts else first
    return None if math.isnan(first) and math.isnan(second) else Reading(Sort.DATE, first, second)


def _days(parts: dict[str, str], month: int, day: int) -> float:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As POSIX has it.
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    try:
        moment = datetime(year, month, day, hour, int(parts["minute"] or 0), tzinfo=UTC)
    except ValueError:
        return math.nan
    zone = parts["zone"] or "+0"
    offset = 3600 * int(zone) + 60 * int(zone[0] + (parts["zone_minutes"] or "0"))
    if parts["zone_name"] and not parts["zone"]:
        offset = round(3600 * _ZONES[parts["zone_name"].upper()])
    return (moment.timestamp() + float(parts["second"] or 0) - offset) / SECONDS_A_DAY
