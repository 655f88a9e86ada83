"""Generated requests never get a 500, nor a reply that the OpenAPI document does not describe."""

import os
import subprocess

import pytest

from tests.api.test_openapi import COMMITTED
from tests.server import FOLDWISE

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "ignored_auth",
]


@pytest.mark.slow
def test_generated_requests(start_server, tmp_path):
    """For a longer run, set FUZZ_EXAMPLES and FUZZ_SEED."""
    server = start_server(api_keys="fuzz")
    options = {
        "--url": server.url,
        "--header": "Authorization: Bearer fuzz",
        "--checks": ",".join(CHECKS),
        "--phases": "examples,coverage,fuzzing",
        "--seed": os.environ.get("FUZZ_SEED", "0"),
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "25"),
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [FOLDWISE.with_name("schemathesis"), "run", COMMITTED]
    command += [f"{option}={value}" for option, value in options.items()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    print(result.stdout[-20_000:])
    assert result.returncode == 0
    assert [entry for entry in server.log() if entry["level"] == "error"] == []
