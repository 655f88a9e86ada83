"""How a report lies on a screen and on paper."""

import shutil
import subprocess

import pytest

from tests.report.tables import RIDGE, report, table

LONG_NAMES = [f"Answer number {at} to the question, in full" for at in range(12)]
CUT_OFF = """cells => cells.filter(cell => {
    const edge = cell.closest('.matrix').getBoundingClientRect().right
    return cell.getBoundingClientRect().right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1
}).map(cell => cell.textContent)"""

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "shape",
    [
        {"scale": 1e5},
        {"scale": 1e11},
        {"names": [f"x{i}" for i in range(400)]},
        {"names": ["n" * 300, "b"], "target": "t" * 300, "labels": ["a" * 300, "b" * 300]},
        {"rows": 120, "labels": [f"class {i}" for i in range(12)]},
    ],
)
def test_a_report_fits_a_phone(page, shape):
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(report(table(**shape), models=RIDGE * 2, ensemble=True)[1].decode())
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("html").evaluate("html => html.scrollWidth") == 360
    assert min(label.bounding_box()["height"] for label in page.locator("text").all()) >= 12


@pytest.mark.parametrize("classes", [2, 5, 12])
def test_all_of_a_confusion_matrix_shows(page, classes):
    names = LONG_NAMES[:classes]
    page.set_content(report(table(2000 * classes, labels=names), models=RIDGE)[1].decode())
    for media, width in ("screen", 360), ("screen", 900), ("screen", 1400), ("print", 690):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.locator(".confusion :is(td, th[scope])").evaluate_all(CUT_OFF) == []
        shown = page.locator(".matrix").inner_text()
        assert all(name in shown for name in names)


@pytest.mark.skipif(shutil.which("pdftotext") is None, reason="pdftotext is not on PATH")
@pytest.mark.parametrize("labels", [None, ["no", "yes"], LONG_NAMES[:5]])
def test_no_printed_page_ends_with_a_heading_or_its_introduction(page, labels):
    page.set_content(report(table(300, labels=labels), models=RIDGE * 2)[1].decode())
    page.emulate_media(media="print")
    # A heading that is only a column's name reads like the title below its plot.
    leads = page.locator("h2:visible, h3:not(#importance *), .aside:has(+ .pair, + .ranking)")
    endings = tuple("".join(lead.split()) for lead in leads.all_inner_texts())
    for height in range(200, 300, 10):  # So that a page ends at many places.
        pdf = page.pdf(width="210mm", height=f"{height}mm")
        text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf).decode()
        sheets = ["".join(sheet.split()) for sheet in text.split("\f")]
        assert len(sheets) > 2
        assert [sheet[-60:] for sheet in sheets if sheet.endswith(endings)] == []
