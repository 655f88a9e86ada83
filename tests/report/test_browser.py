"""The upload page, used in Chromium as a person would use it."""

import csv
import re
import signal
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import foldwise
from tests.report.tables import AWKWARD, table, write_csv

EXAMPLES = Path(__file__).parents[2] / "examples"
CHURN, NEW_CUSTOMERS = EXAMPLES / "churn.csv", EXAMPLES / "new_customers.csv"
KEY = "a-key-of-many-letters"
PROGRESS = re.compile(r"\d+% done, about \d+ (second|minute)s? left")

pytestmark = pytest.mark.slow


def pick(page, path, target):
    page.locator("#file").set_input_files(path)
    page.get_by_label("Column to predict").select_option(label=target)


def left_out(page, name):
    return page.get_by_role("group", name="Leave out").get_by_label(name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def submit(page):
    press(page, "Choose a model")


def run(page):
    submit(page)
    expect(page.locator("#report h1")).to_be_visible()


def download(page, name, folder):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def predict(page, path):
    page.get_by_label("New rows").set_input_files(path)
    press(page, "Predict")


def enter_key(page, key=KEY):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def stored(server, kind):
    return server.client.get(f"/v1/{kind}").json()["items"]


def columns_csv(path, **columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return write_csv(path, {"columns": list(columns), "data": rows})


def start_long_work(page, server, folder):
    page.goto(server.url)
    pick(page, write_csv(folder / "long.csv", table(30_000, [f"x{i}" for i in range(12)])), "y")
    page.get_by_text("More options").click()
    page.get_by_label("Time to spend").select_option("thorough")
    submit(page)
    expect(page.locator("#working")).to_contain_text(PROGRESS)


@pytest.mark.parametrize("slash", ["", "/"])
def test_a_file_becomes_a_report_a_model_and_predictions_behind_a_prefix(
    page, gateway, tmp_path, slash
):
    expected = foldwise.select(CHURN, "churned", ignore=["age"])
    page.goto(gateway + slash)
    expect(page.get_by_role("link", name="API explorer")).to_have_attribute(
        "href", f"{gateway}/docs"
    )
    pick(page, CHURN, "churned")
    expect(page.get_by_label("API key")).to_be_hidden()
    left_out(page, "age").check()
    run(page)
    page.get_by_role("link", name="Use the model").click()
    page.reload()
    expect(page.locator(".summary")).to_have_text(expected.summary)

    predict(page, NEW_CUSTOMERS)
    labels = expected.predict(NEW_CUSTOMERS).labels
    expect(page.locator("#preview td:nth-child(2)")).to_have_text(labels)
    with download(page, "Download predictions", tmp_path).open() as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == labels
    model = foldwise.load(download(page, "Download the model", tmp_path))
    assert model.predict(NEW_CUSTOMERS) == expected.predict(NEW_CUSTOMERS)

    page.goto(download(page, "Save this report", tmp_path).as_uri())
    expect(page.locator("header")).to_contain_text(re.compile("churn.csv.*Left out: age", re.S))
    expect(page.locator(".big")).to_have_css("font-weight", "700")


def test_long_work_outlasts_a_reload_and_the_server_and_leaves_nothing_if_stopped(
    page, start_server, tmp_path
):
    server = start_server()
    start_long_work(page, server, tmp_path)
    page.reload()
    expect(page.locator("#working")).to_contain_text(PROGRESS)
    page.go_back()
    page.get_by_role("link", name="comparison").click()
    expect(page.locator("#working")).to_contain_text(PROGRESS)

    server.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.get_by_role("status")).to_contain_text("connection to the server is lost")
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(page.locator("#working")).to_contain_text(PROGRESS)
    server.stop()
    expect(page.get_by_role("status")).to_contain_text("connection to the server is lost")
    server = start_server(port=int(server.url.rpartition(":")[2]))
    expect(page.locator("#working")).to_contain_text(PROGRESS)

    press(page, "Stop")
    expect(page.get_by_label("Column to predict")).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert stored(server, "jobs") == stored(server, "models") == stored(server, "datasets") == []


def test_a_job_that_fails_gives_the_form_back_with_the_reason(page, server, tmp_path):
    start_long_work(page, server, tmp_path)
    server.client.post(f"/v1/jobs/{page.url.rpartition('=')[2]}/cancel")
    expect(page.get_by_role("alert")).to_have_text("The comparison was cancelled.")
    expect(page.get_by_label("Column to predict")).to_have_value('"y"')


def test_a_model_can_be_found_again_outlives_its_report_and_can_be_deleted(
    page, start_server, tmp_path
):
    server = start_server()
    page.goto(server.url)
    pick(page, file := write_csv(tmp_path / "first.csv", table()), "y")
    left_out(page, "c").check()
    run(page)
    press(page, "Change the choices")
    pick(page, write_csv(tmp_path / "second.csv", table(70)), "y")
    left_out(page, "c").uncheck()
    run(page)

    page.goto("about:blank")
    page.goto(server.url)
    page.get_by_role("link", name="first.csv").click()
    expect(page.locator("#report header")).to_contain_text("first.csv")
    press(page, "Change the choices")
    page.locator("#file").set_input_files(file)
    expect(left_out(page, "c")).to_be_checked()

    page.get_by_role("link", name="second.csv").click()
    press(page, "Change the choices")
    expect(left_out(page, "c")).not_to_be_checked()
    page.go_back()
    press(page, "Delete from the server")
    expect(page.locator("#stored a")).to_have_text(["first.csv: y"])
    [job] = stored(server, "jobs")
    page.get_by_role("link", name="first.csv").click()
    expect(page.locator("#report h1")).to_be_visible()
    server.client.delete(f"/v1/jobs/{job['id']}")  # As its expiry would.
    page.reload()
    predict(page, file)
    expect(page.locator("#predicted")).to_contain_text("60 rows")
    expect(page.locator("#report h1")).to_be_hidden()

    address = page.url
    press(page, "Delete from the server")
    expect(page.get_by_label("Column to predict")).to_be_visible()
    assert stored(server, "models") == []
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("expired, or was deleted")


def test_predictions_come_with_their_bounds_notices_and_errors(page, server, tmp_path):
    page.goto(server.url)
    pick(page, write_csv(tmp_path / "old.csv", table()), "y")
    run(page)
    predict(page, columns_csv(tmp_path / "far.csv", a=[500], b=[0], c=[0]))
    expect(page.locator("#prediction-notices")).to_contain_text("'a': beyond the training range")
    header = download(page, "Download predictions", tmp_path).read_text().splitlines()[0]
    assert {"prediction", "low", "high"} <= set(header.split(","))
    predict(page, columns_csv(tmp_path / "short.csv", b=[0], c=[0]))
    expect(page.get_by_role("alert")).to_contain_text("needs a column 'a'")
    expect(page.get_by_role("link", name="Download predictions")).to_be_hidden()


def test_choices_stay_through_other_files_and_a_reload(page, server, tmp_path):
    names = ("a", "b", "leak", "site", "when")
    first = write_csv(tmp_path / "first.csv", table(names=names, labels=["no", "yes"]))
    page.goto(server.url)
    pick(page, first, "y")
    left_out(page, "leak").check()
    chosen = {"Group column": "site", "Time column": "when", "Positive class": "no"}
    for control, label in chosen.items():
        page.get_by_label(control).select_option(label=label)

    def expect_the_choices():
        expect(left_out(page, "leak")).to_be_checked()
        expect(left_out(page, "a")).not_to_be_checked()
        for control, label in (chosen | {"Column to predict": "y"}).items():
            expect(page.get_by_label(control).locator(":checked")).to_have_text(label)

    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    page.locator("#file").set_input_files(tmp_path / "photo.png")
    expect(page.get_by_role("alert")).to_contain_text("an image")
    page.locator("#file").set_input_files(CHURN)
    expect(page.locator("#lacking")).to_contain_text("“when”, “site” and “leak”")
    reordered = table(names=("new", *names[::-1]), labels=["no", "yes"])
    page.locator("#file").set_input_files(write_csv(tmp_path / "corrected.csv", reordered))
    expect_the_choices()
    expect(page.locator("#lacking")).to_be_hidden()
    page.reload()
    page.locator("#file").set_input_files(first)
    expect_the_choices()


def leaking(random):
    a, b = random.uniform(0, 9, (2, 80))
    return {"a": a, "b": b, "c": random.normal(size=80), "y": a + b}


def coded(random):
    return {"x": np.arange(90) % 3 + random.normal(size=90), "y": np.arange(90) % 3}


def mostly_positive(random):
    return {"x": random.normal(size=100), "y": ["fraud"] * 10 + ["ok"] * 90}


def dated(random):
    days = np.arange("2020-01-01", "2020-03-01", dtype="M8[D]").astype(str)
    return {"day": days, "x": random.normal(size=60), "y": random.normal(size=60)}


def grouped(random):
    y = np.repeat(random.normal(0, 3, 15), 6) + random.normal(size=90)
    return {"patient": np.repeat([*"abcdefghijklmno"], 6), "x": random.normal(size=90), "y": y}


def copied(random):
    x, y = np.tile(random.normal(size=(2, 40)), 2)
    return {"x": x, "y": y}


def choosing(label):
    return lambda page, _: page.locator(":focus").select_option(label=label)


def pasting(page, message):
    page.keyboard.insert_text(re.search(r'"\w+": .*}\.', message)[0])


@pytest.mark.parametrize(
    ("make", "code", "control", "follow", "result"),
    [
        (
            leaking,
            "feature_reveals_target",
            "Leave out",
            lambda page, _: page.keyboard.press(" "),
            "Left out: a",
        ),
        (
            coded,
            "few_target_values",
            "Numbers or classes",
            choosing("Classes (classification)"),
            "3 classes",
        ),
        (
            mostly_positive,
            "positive_label_assumed",
            "Positive class",
            choosing("fraud"),
            "the 'fraud' rows",
        ),
        (
            dated,
            "validated_forward",
            "Time column",
            choosing("None: shuffle the rows (kfold)"),
            "5-fold",
        ),
        (
            grouped,
            "groups_suspected",
            "Group column",
            choosing("patient"),
            "new groups of 'patient'",
        ),
        (copied, "duplicate_rows", "Other options", pasting, "Copies may fall on both sides"),
    ],
)
def test_a_notice_leads_to_the_control_that_answers_it(
    page, server, tmp_path, make, code, control, follow, result
):
    page.goto(server.url)
    pick(page, columns_csv(tmp_path / "table.csv", **make(np.random.default_rng(0))), "y")
    run(page)
    expect(page.locator("#report")).not_to_contain_text(result)
    notice = page.locator("#notices .notice", has_text=code)
    message = notice.inner_text()
    notice.get_by_role("button", name=control).click()
    follow(page, message)
    run(page)
    expect(page.locator("#report")).to_contain_text(result)


def test_an_error_leads_to_the_control_that_answers_it(page, start_server, tmp_path):
    server = start_server()
    page.goto(server.url)
    pick(page, columns_csv(tmp_path / "one.csv", a=[1], y=["yes"]), "y")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("too few rows")

    dataset = table()
    dataset["data"][7][1] = "<b>oops"
    pick(page, write_csv(tmp_path / "stray.csv", dataset), "y")
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("'b': '<b>oops'")
    press(page, "Missing values")
    page.keyboard.type("none; <b>oops")
    run(page)

    page.go_back()
    page.get_by_label("Other options").fill('"seed" 1')
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("is not JSON")
    page.get_by_label("Other options").clear()
    server.stop()
    submit(page)
    expect(page.get_by_role("alert")).to_contain_text("Check that the server is running")


def test_it_asks_for_a_key_and_shows_names_as_typed(page, start_server, tmp_path):
    page.goto(start_server(api_keys=KEY).url)
    dataset = table(90, AWKWARD[1:], target=AWKWARD[0], labels=AWKWARD[:3])
    page.locator("#file").set_input_files(file := write_csv(tmp_path / "<b>odd.csv", dataset))
    expect(page.get_by_role("alert")).to_have_text("Enter an API key first.")
    enter_key(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    enter_key(page)
    page.get_by_label("Column to predict").select_option(label=AWKWARD[0])
    run(page)

    page.reload()
    enter_key(page)
    expect(page.locator("#report h1")).to_have_text(f"Predicting {AWKWARD[0]}")
    paths = page.get_by_role("figure", name="Coefficient paths").first
    assert set(AWKWARD[1:]) <= set(paths.locator("li").all_inner_texts())
    predict(page, file)
    expect(page.locator("#preview th").nth(1)).to_have_text(AWKWARD[0])
    assert foldwise.load(download(page, "Download the model", tmp_path)).document.name == file.name
    press(page, "Change the choices")
    expect(page.locator("#stored a")).to_have_text([f"{file.name}: {AWKWARD[0]}"])


def test_stop_gives_up_an_upload(page, server):
    page.goto(server.url)
    page.route("**/v1/jobs", lambda route: None)  # It hangs.
    pick(page, CHURN, "churned")
    submit(page)
    press(page, "Stop")
    expect(page.get_by_label("Column to predict")).to_be_enabled()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_an_example_runs_in_the_explorer(page, server):
    page.goto(f"{server.url}/docs")
    page.get_by_text("/v1/selections", exact=True).click()
    page.get_by_role("button", name="Execute").click()
    reply = page.locator(".live-responses-table tbody")
    expect(reply.locator(".response-col_status")).to_have_text("200")
    expect(reply).to_contain_text("Chose ")
