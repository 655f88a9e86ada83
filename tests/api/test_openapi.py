import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

COMMITTED = Path(__file__).parents[2] / "openapi" / "openapi.json"
DOCUMENT = json.loads(COMMITTED.read_text())
EXAMPLES = [
    pytest.param(path, example["value"], id=f"{path}: {title}")
    for path, operations in DOCUMENT["paths"].items()
    if (body := operations.get("post", {}).get("requestBody"))
    for title, example in body["content"]["application/json"]["examples"].items()
]


def test_the_committed_document_is_the_served_one(client):
    served = client.get("/openapi.json").json()
    assert served == DOCUMENT, "run: foldwise openapi > openapi/openapi.json"


def test_every_reference_resolves_and_every_operation_has_its_own_name():
    referenced = set(re.findall(r"#/components/schemas/([\w-]+)", COMMITTED.read_text()))
    assert referenced == DOCUMENT["components"]["schemas"].keys()
    names = [each["operationId"] for path in DOCUMENT["paths"].values() for each in path.values()]
    assert len(names) == len(set(names))


@pytest.mark.parametrize(("path", "body"), EXAMPLES)
def test_every_example_runs(client, path, body):
    response = client.post(path, json=body)
    assert response.is_success, response.text


def test_the_explorer_needs_nothing_from_elsewhere(client):
    page = client.get("/docs").text
    links = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(links) == 3
    assert "://" not in page
    assert all(client.get(f"/{link}").status_code == 200 for link in links)


def test_the_api_process_loads_nothing_that_only_workers_need():
    program = "import sys, foldwise.server.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"pandas", "distributed"} & set(loaded)
