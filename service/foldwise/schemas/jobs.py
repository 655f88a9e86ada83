"""What is said about a job."""

from datetime import datetime
from typing import Literal

from foldwise.fields import Schema
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.schemas.service import Problem
from foldwise.schemas.stored import Page

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class JobEntry(Schema):
    id: str
    status: JobStatus
    progress: float
    """From 0 to 1. It never falls."""
    expected_seconds: float | None
    """About how long it runs, once started, on the idle cores of the server that accepted it."""
    model_id: str | None
    """The model that it saved, under `save_model`."""
    error: Problem | None
    """Why it failed."""
    waiting_reason: str | None
    """Why it went back to the queue, while it is there."""
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None
    """When a finished job and its result are due to be deleted."""


class Job(JobEntry):
    result: SelectionResponse | None
    """What `POST /v1/selections` would have answered."""


class JobPage(Page):
    items: list[JobEntry]
    """Newest first, without their results."""
