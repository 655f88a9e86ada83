"""Generated requests never get a 500, nor a reply that the OpenAPI document does not describe."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.api.test_openapi import COMMITTED
from tests.server import FOLDWISE

CHECKS = [
    "status_code_conformance",  # 500 is not among the documented ones.
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]


@pytest.mark.slow
def test_generated_requests(start_server, tmp_path):
    """For a longer run, set FUZZ_EXAMPLES and FUZZ_SEED."""
    server = start_server(api_keys="fuzz", timeout_seconds=3)
    options = {
        "--url": server.url,
        "--header": "Authorization: Bearer fuzz",
        "--checks": ",".join(CHECKS),
        "--phases": "examples,coverage,fuzzing",
        "--seed": os.environ.get("FUZZ_SEED", "0"),
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "50"),
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [FOLDWISE.with_name("schemathesis"), "run", COMMITTED]
    command += [f"{option}={value}" for option, value in options.items()]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("schemathesis_hooks.py"))}
    result = subprocess.run(
        command, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True, check=False
    )
    print(result.stdout[-20_000:])
    assert result.returncode == 0
    log = server.log()
    assert [e for e in log if e["level"] == "error" or e.get("code") == "worker_died"] == []
    assert sum(e.get("route") == "/v1/selections" and e["status"] == 200 for e in log) > 10
