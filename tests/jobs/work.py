"""Requests of known weight, and ways to follow them."""

import time
from contextlib import suppress

import numpy as np
import psutil

from tests.server import wait_for


def dataset(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + random.normal(scale=0.3, size=rows)
    return {"X": x.tolist(), "y": y.tolist()}


def quick(seed=0, **options):
    return {"dataset": dataset(60, seed), **options}


def kernel(rows, widths, seed=0, **options):
    model = {"family": "kernel_ridge", "sigmas": np.geomspace(1, 8, widths).tolist()}
    return {"dataset": dataset(rows, seed), "models": [model], **options}


def endless():
    """Many minutes of work, in units that each take seconds."""
    return kernel(2900, 60)


def submit(client, body, **options):
    response = client.post("/v1/jobs", json=body, **options)
    assert response.status_code == 202, response.text
    return response.json()["id"]


def read(client, job_id):
    return client.get(f"/v1/jobs/{job_id}").raise_for_status().json()


def reached(client, job_id, *statuses):
    return wait_for(lambda: (job := read(client, job_id))["status"] in statuses and job, 180)


def result(client, job_id):
    job = reached(client, job_id, "succeeded", "failed", "cancelled")
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    return job["result"]


def selection(client, body):
    return client.post("/v1/selections", json=body).raise_for_status().json()


def computing(processes):
    """The one of these that is at work, once it has used a further half second of a core."""
    before = {}

    def find():
        for process in processes():
            with suppress(psutil.NoSuchProcess):
                used = process.cpu_times().user
                if used > before.setdefault(process.pid, used) + 0.5:
                    return process
        time.sleep(0.1)
        return None

    return wait_for(find, 180)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
