import csv
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.report.tables import AWKWARD, RIDGE, report, table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
CHURN = Path(__file__).parents[2] / "examples" / "churn.csv"
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="chromium is not on PATH"),
]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser):
    """With no internet. A request for it, a broken policy or a script's error fails the test."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        context.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, refuse)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        yield page
    assert faults == []


def write_csv(path, dataset):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([dataset["columns"], *dataset["data"]])
    return path


def pick(page, path, target):
    page.locator("#file").set_input_files(path)
    page.locator("#target").select_option(label=target)


def submit(page):
    page.get_by_role("button", name="Choose a model").click()


def test_a_file_becomes_a_report_that_can_be_saved(page, server, tmp_path):
    page.goto(server.url)
    pick(page, CHURN, "churned")
    expect(page.get_by_label("API key")).to_be_hidden()
    page.get_by_text("More options").click()
    page.get_by_role("checkbox", name="age").check()
    page.route("**/v1/selections", lambda route: None)  # It hangs until it is unrouted.
    submit(page)
    expect(page.get_by_role("status")).to_have_text("Comparing models…")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#clock")).not_to_be_empty()
    page.unroute("**/v1/selections")

    fields = {"target": "churned", "ignore": "age"}
    expected = server.client.post(
        "/v1/selections", files={"dataset": CHURN.read_bytes()}, data=fields
    )
    expect(page.locator(".summary")).to_have_text(expected.json()["summary"])
    expect(page.get_by_role("figure", name="ROC curves")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Save this report").click()
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    page.go_back()
    expect(page.locator("#target")).to_be_visible()

    page.goto(saved.as_uri())
    expect(page.locator(".summary")).to_have_text(expected.json()["summary"])
    expect(page.locator(".big")).to_have_css("font-weight", "700")


def test_it_asks_for_a_key_and_shows_names_as_typed(page, start_server, tmp_path):
    page.goto(start_server(api_keys="a-key-of-many-letters").url)
    dataset = table(90, AWKWARD[1:], target=AWKWARD[0], labels=AWKWARD[:3])
    page.locator("#file").set_input_files(write_csv(tmp_path / "odd.csv", dataset))
    expect(page.get_by_role("alert")).to_have_text("Enter an API key first.")
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    page.get_by_label("API key").fill("a-key-of-many-letters")
    page.keyboard.press("Enter")
    page.locator("#target").select_option(label=AWKWARD[0])
    submit(page)
    expect(page.locator("#report h1")).to_have_text(f"Predicting {AWKWARD[0]}")
    paths = page.get_by_role("figure", name="Coefficient paths").first
    assert set(AWKWARD[1:]) <= set(paths.locator("li").all_inner_texts())


def test_errors_are_in_plain_words(page, start_server, tmp_path):
    server = start_server()
    page.goto(server.url)
    (tmp_path / "empty.csv").touch()
    page.locator("#file").set_input_files(tmp_path / "empty.csv")
    expect(page.get_by_role("alert")).to_contain_text("empty")

    dataset = table()
    dataset["data"][7][1] = "<b>oops"
    pick(page, write_csv(tmp_path / "stray.csv", dataset), "y")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("'b'")
    server.stop()
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("Check that the server is running")


def test_work_too_long_for_a_request_becomes_a_job_that_is_then_deleted(page, server):
    page.goto(server.url)
    refusal = {"code": "too_costly", "detail": "Send a selection to /v1/jobs."}
    page.route("**/v1/selections", lambda route: route.fulfill(status=422, json=refusal))
    page.route("**/v1/jobs/*", lambda route: route.abort(), times=1)
    pick(page, CHURN, "churned")
    with page.expect_response(lambda reply: reply.request.method == "DELETE") as deleted:
        submit(page)
    expect(page.locator("#report h1")).to_have_text("Predicting churned")
    assert server.client.get(deleted.value.url).status_code == 404


def test_stop_gives_the_form_back(page, server):
    page.goto(server.url)
    page.route("**/v1/selections", lambda route: None)
    pick(page, CHURN, "churned")
    submit(page)
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#target")).to_be_enabled()
    expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize(
    "shape",
    [
        {"scale": 1e5},
        {"names": [f"x{i}" for i in range(400)]},
        {"names": ["n" * 300, "b"], "target": "t" * 300, "labels": ["a" * 300, "b" * 300]},
        {"rows": 120, "labels": [f"class {i}" for i in range(12)]},
    ],
)
def test_a_report_fits_a_phone(page, shape):
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(report(table(**shape), models=RIDGE * 2)[1].decode())
    for summary in page.locator("summary").all():
        summary.click()
    assert page.locator("html").evaluate("html => html.scrollWidth") == 360
    assert min(label.bounding_box()["height"] for label in page.locator("text").all()) >= 12


def test_an_example_runs_in_the_explorer(page, server):
    page.goto(f"{server.url}/docs")
    page.get_by_text("/v1/selections", exact=True).click()
    page.get_by_role("button", name="Execute").click()
    reply = page.locator(".live-responses-table tbody")
    expect(reply.locator(".response-col_status")).to_have_text("200")
    expect(reply).to_contain_text("Chose ")
