"""Time is read however it is stored, and nothing else is taken for it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise.ingest.spellings import Sort, read_word, read_words
from tests.support import ridge

MONTHS = pd.Series(pd.date_range("2011-01-01", periods=54, freq="MS"))
WEEKS = pd.Series(pd.date_range("2014-01-06", periods=120, freq="7D"))
DAYS = pd.Series(pd.date_range("2011-12-01", periods=60))
HOURS = pd.Series(pd.date_range("2011-01-01", periods=80, freq="h"))
OLD = pd.Series(pd.date_range("1949-01-01", periods=54, freq="MS"))


def seconds(dates):
    return (dates - pd.Timestamp(0)) // pd.Timedelta(seconds=1)


def written(pattern):
    return lambda d: {"when": d.dt.strftime(pattern)}


DATES = {"months": MONTHS, "weeks": WEEKS, "days": DAYS, "hours": HOURS, "old": OLD}
DATES["quarters"] = pd.Series(pd.date_range("2001-01-01", periods=40, freq="QS"))
SPELLINGS = {
    "seconds": ("hours", lambda d: {"ts": seconds(d)}),
    "milliseconds, unnamed": ("days", lambda d: {"x": 10**3 * seconds(d)}),
    "milliseconds before 1970": ("old", lambda d: {"Month": 10**3 * seconds(d)}),
    "microseconds": ("days", lambda d: {"created_at": 10**6 * seconds(d)}),
    "nanoseconds": ("hours", lambda d: {"timestamp": 10**9 * seconds(d)}),
    "yyyymmdd": ("days", lambda d: {"x": d.dt.strftime("%Y%m%d").astype(int)}),
    "yyyymm": ("months", lambda d: {"period": d.dt.strftime("%Y%m").astype(int)}),
    "mm/yyyy": ("months", written("%m/%Y")),
    "yyyy.mm": ("months", lambda d: {"date": d.dt.strftime("%Y.%m").astype(float)}),
    "excel": ("hours", lambda d: {"Date": seconds(d) / 86_400 + 25_569}),
    "decimal months": ("old", lambda d: {"time": (d.dt.year + (d.dt.month - 1) / 12).round(2)}),
    "decimal days": (
        "days",
        lambda d: {"time": d.dt.year + (d.dt.day_of_year - 1) / (365 + d.dt.is_leap_year)},
    ),
    "year and month": ("months", lambda d: {"year": d.dt.year, "month": d.dt.month}),
    "named months": ("months", lambda d: {"SaleMonth": d.dt.month_name(), "SaleYear": d.dt.year}),
    "year and quarter": ("quarters", lambda d: {"Year": d.dt.year, "Qtr": d.dt.quarter}),
    "year and week": ("weeks", lambda d: dict(d.dt.isocalendar()[["year", "week"]].astype(int))),
    "year to hour": (
        "hours",
        lambda d: {part: getattr(d.dt, part) for part in ("year", "month", "day", "hour")},
    ),
    "Jan-20": ("months", written("%b-%y")),
    "2020 Jan": ("months", written("%Y %b")),
    "2019 Q3": ("quarters", lambda d: {"q": d.dt.strftime("%Y Q") + d.dt.quarter.astype(str)}),
    "1991 W07": ("weeks", written("%G W%V")),
    "zone": ("hours", lambda d: written("%Y-%m-%d %H:%M:%S EST")(d - pd.Timedelta(hours=5))),
}


def forecast(columns):
    count = len(frame := pd.DataFrame(columns))
    frame["y"] = np.random.default_rng(0).normal(size=count) + 3 * np.sin(np.arange(count) / 2)
    options = {"target": "y", "effort": "quick", "assessment": {"method": "none"}}
    found = foldwise.select(frame[:-4], **options)
    return found, found.predict(frame[-4:])


@cache
def from_iso(dates):
    return forecast({"date": DATES[dates].astype(str)})


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_result_of_the_iso_one(name):
    dates, spell = SPELLINGS[name]
    (found, predicted), (iso, expected) = forecast(spell(DATES[dates])), from_iso(dates)
    assert "validated_forward" in [notice.code for notice in found.notices]
    assert found.estimate == iso.estimate
    assert predicted.values == pytest.approx(expected.values)


def test_new_rows_may_spell_out_a_date_but_not_change_its_unit():
    found, expected = forecast({"ts": seconds(DAYS)})
    assert found.predict(pd.DataFrame({"ts": DAYS[-4:]})).values == expected.values
    for wrong in 1000, 0.001:
        with pytest.raises(foldwise.FoldwiseError, match="unix_s"):
            found.predict(pd.DataFrame({"ts": seconds(DAYS) * wrong}))


def test_new_rows_need_every_part_of_the_date():
    found, _ = forecast({"year": MONTHS.dt.year, "month": MONTHS.dt.month})
    with pytest.raises(foldwise.FoldwiseError, match="needs a column 'month'"):
        found.predict(pd.DataFrame({"year": [2016]}))
    with pytest.raises(foldwise.FoldwiseError, match="'month': '13' is not a possible month"):
        found.predict(pd.DataFrame({"year": [2016], "month": [13]}))


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2019Q3", "2019-07-01"),
        ("Q3 2019", "2019-07-01"),
        ("2019M7", "2019-07-01"),
        ("Jul '19", "2019-07-01"),
        ("2020-W01-2", "2019-12-31"),
        ("31 Jan 2024 9:00 PM CET", "2024-01-31T20:00"),
        ("2024-01-31 10:00 GMT+2", "2024-01-31T08:00"),
    ],
)
def test_spellings_alone_and_in_bulk(text, iso):
    assert read_word(text) == read_word(iso)
    assert tuple(read_words([text] * 600)[0]) == read_word(iso)


@pytest.mark.parametrize("text", ["Q3", "2019 Q5", "1991 W60", "Mark-20", "Jan 20", "1234 Q1"])
def test_lookalikes_are_text(text):
    assert read_word(text).sort == Sort.TEXT


RANDOM = np.random.default_rng(0)
YEARS = np.arange(1940, 2000)


def notices(columns):
    frame = pd.DataFrame(columns).assign(y=lambda own: RANDOM.normal(size=len(own)), z=1.5)
    found = foldwise.select(frame, target="y", models=ridge(1), assessment={"method": "none"})
    return {notice.code for notice in found.notices} & {"validated_forward", "shuffled_dates"}


@pytest.mark.parametrize(
    "columns",
    [
        {"birth_year": YEARS},
        {"YearBuilt": YEARS},
        {"date_of_birth": DAYS},
        {"weight": YEARS},
        {"price": np.sort(RANDOM.integers(30_000, 50_000, 60))},
        {"salary": np.arange(40_000, 40_060)},
        {"revenue": np.sort(RANDOM.integers(1.2e9, 1.7e9, 60))},
        {"candidate_salary": np.sort(RANDOM.integers(20_000, 58_000, 60))},
        {"lifetime_revenue": RANDOM.integers(4e8, 4e9, 60)},
        {"revenue_per_day": RANDOM.integers(4e8, 4e9, 60)},
        {"sales_to_date": np.sort(RANDOM.integers(20_000, 58_000, 60))},
        {"customer_id": 20_110_101 + np.arange(60)},
        {"invoice": 20_110_101 + np.arange(30)},
        {"anniversary": pd.date_range("2001-01-01", "2001-03-31").strftime("%b-%d")},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_other_numbers_are_not_time(columns):
    assert notices(columns) == set()


def test_time_that_may_not_order_the_rows_is_only_pointed_out():
    assert notices({"year": RANDOM.choice(YEARS, 200)}) == {"shuffled_dates"}
    assert notices({"week": np.arange(60)}) == {"shuffled_dates"}
    assert notices({"year": YEARS}) == {"validated_forward"}
    unrelated = {"start": RANDOM.permutation(DAYS), "end": RANDOM.permutation(DAYS)}
    assert notices(unrelated) == {"shuffled_dates"}
    assert notices({"ordered": DAYS, "sent": DAYS + pd.Timedelta(days=2)}) == {"validated_forward"}


def test_a_series_goes_forward_whatever_its_name_and_blanks():
    gappy = DAYS.where(np.arange(60) % 5 > 0)
    assert notices({"build_date": DAYS}) == notices({"date": gappy}) == {"validated_forward"}
    assert notices({"left_on": RANDOM.permutation(gappy)}) == {"shuffled_dates"}


def test_a_month_stays_a_feature_where_no_seasons_replace_it():
    month = MONTHS.dt.month
    frame = pd.DataFrame({"year": MONTHS.dt.year, "month": month, "y": month**2 % 7 + 0.5})
    found = foldwise.select(frame, target="y", categorical=["month"], models=ridge(1e-6))
    assert found.predict(frame).values == pytest.approx(frame["y"], abs=1e-3)


def test_blank_dates_do_not_hide_the_series():
    shops = pd.DataFrame({"shop": [*"abc"] * 60, "date": DAYS.repeat(3).to_numpy()})
    shops["y"] = np.tile([0, 50, 100], 60) + RANDOM.normal(size=180)
    shops.loc[::13, "date"] = None
    found = foldwise.select(shops, target="y", effort="quick")
    assert found.estimate.metrics["rmse"].baseline < 3


def test_a_forecast_reaches_on_from_the_last_row_that_was_fitted():
    frame = pd.DataFrame({"date": DAYS, "y": RANDOM.normal(size=60)})
    found = foldwise.select(frame, target="y", effort="quick", assessment={"fraction": 0.2})
    assert found.predict(frame).outside_range == list(range(54, 60))
