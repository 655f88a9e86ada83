import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise import wording
from foldwise.report import axes
from foldwise.report.plot import Plot
from tests.report.tables import as_number


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, "–"),
        (0.0, "0"),
        (0.5, "0.500"),
        (-12.345, "−12.3"),
        (999.6, "1,000"),
        (123456.0, "123,000"),
        (4.8e9, "4,800,000,000"),
        (9.43e-5, "0.0000943"),
        (4.8e12, "4.80×10¹²"),
        (-2.5e-7, "−2.50×10⁻⁷"),
    ],
)
def test_numbers_have_three_significant_digits(value, text):
    assert wording.number(value) == text


def test_a_share_is_not_rounded_to_none_or_all():
    shares = 0, 0.001, 0.5, 0.999, 1
    assert [wording.percent(share) for share in shares] == ["0%", "<1%", "50%", ">99%", "100%"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.floats(-1e250, 1e250), min_size=1, max_size=4), st.booleans())
def test_an_axis_holds_its_values_and_its_labels_are_true(values, logarithmic):
    values = np.abs(values) if logarithmic else values
    axis = (axes.logarithmic if logarithmic else axes.linear)("", values)
    assert all(0 <= place <= 100 for place in axis.place(values))
    assert 1 <= len(axis.ticks) <= 9
    for at, label in axis.ticks:
        assert axis.place(as_number(label)) == pytest.approx(at, abs=0.2)


def test_zero_has_a_place_on_a_logarithmic_axis():
    axis = axes.logarithmic("", [0, 0.01, 100])
    assert [tick.label for tick in axis.ticks] == ["0", "0.01", "0.1", "1", "10", "100"]
    assert axis.ticks[0].at < axis.ticks[1].at - 10


def unit_plot():
    return Plot("", axes.linear("", [0, 1]), axes.linear("", [0, 1]))


def test_a_line_breaks_at_a_missing_value():
    plot = unit_plot()
    plot.line([0, 0.25, 0.5, 0.75, 1], [0, 0, None, 1, 1], "c0")
    assert plot.shapes[0].path == "M40 960L270 960M730 40L960 40"


def test_a_long_line_is_thinned_but_keeps_its_peak():
    plot, heights = unit_plot(), np.zeros(100_000)
    heights[54_321] = 1
    plot.line(np.linspace(0, 1, len(heights)), heights, "c0")
    assert plot.shapes[0].path.count("L") < 1000
    assert "L540 40L" in plot.shapes[0].path
