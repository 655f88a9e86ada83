"""The same work through each door, from a CSV file, small and large.

python -m benchmarks.doors
"""

import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import foldwise
from benchmarks.common import best_time, print_header, print_machine, print_row
from benchmarks.predictions import mixed_frame
from tests.server import FOLDWISE, Server


def main(server, folder):
    client, files = foldwise.Client(server.url, job_seconds=300, trust_env=False), {}
    for rows in 1, 500, 10_000, 200_000:
        mixed_frame(rows).to_csv(files.setdefault(rows, folder / f"{rows}.csv"), index=False)
    found = client.select(files[500], "y", save_model=True)
    found.save(saved := folder / "model.json")
    model, model_id = foldwise.load(saved), found.model_id

    def http(route, spec, file):
        form = {"dataset": file.read_bytes(), "spec": json.dumps(spec)}
        server.client.post(f"/v1/{route}", files=form).raise_for_status()

    def command(*arguments):
        subprocess.run([FOLDWISE, *arguments], check=True, capture_output=True)

    doors = {
        "select": (
            partial(foldwise.select, target="y"),
            partial(http, "selections", {"target": "y"}),
            partial(client.select, target="y"),
            partial(command, "select", "--target", "y"),
        ),
        "predict": (
            model.predict,
            partial(http, "predictions", {"model_id": model_id}),
            partial(client.predict, model_id),
            partial(command, "predict", saved),
        ),
        "evaluate": (
            model.evaluate,
            partial(http, "evaluations", {"model_ids": [model_id]}),
            partial(client.evaluate, model_id),
            partial(command, "evaluate", saved),
        ),
    }
    print_header("Work", "Rows", "Library", "HTTP", "Client", "Command")
    sizes = {"select": (500, 10_000), "predict": (1, 200_000), "evaluate": (500, 200_000)}
    for work, calls in doors.items():
        for rows in sizes[work]:
            seconds = [best_time(partial(call, files[rows]), 2) for call in calls]
            print_row(f"`{work}`", f"{rows:,}", *(f"{1000 * own:,.0f} ms" for own in seconds))


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as name, Server(name) as running:
        main(running, Path(name))
