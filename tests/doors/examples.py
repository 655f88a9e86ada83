"""Tables and requests that the tests of the doors share."""

import json
import subprocess
from pathlib import Path

from tests.server import FOLDWISE

EXAMPLES = Path(__file__).parents[2] / "examples"
CHURN, NEW = EXAMPLES / "churn.csv", EXAMPLES / "new_customers.csv"
QUICK = {"models": [{"family": "ridge", "lambdas": [1, 10]}], "assessment": {"method": "none"}}


def plain(reply):
    return json.loads(reply.model_dump_json())


def over_http(client, route, file, **spec):
    return client.post(
        route, files={"dataset": (file.name, file.read_bytes()), "spec": json.dumps(spec)}
    )


def command(*arguments, program=FOLDWISE, **options):
    line = [program, *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", check=False, **options)
