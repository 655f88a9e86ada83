"""Selections that run in the background."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from starlette.concurrency import run_in_threadpool

from foldwise.report.media import HTML, prefers
from foldwise.schemas.jobs import Job, JobPage, JobStatus
from foldwise.schemas.selection_request import SelectionRequest
from foldwise.server.api import examples
from foldwise.server.api.access import Owner
from foldwise.server.api.handover import hand_over, respond, spooled
from foldwise.server.api.openapi import takes
from foldwise.server.api.pages import ALSO_HTML
from foldwise.server.api.stored import PAGE_ITEMS, After, Limit
from foldwise.server.compute.messages import Reply
from foldwise.server.compute.spool import Spool
from foldwise.server.jobs.dispatcher import Dispatcher
from foldwise.server.jobs.records import JobRecords

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


async def _records(request: Request) -> JobRecords:
    dispatcher: Dispatcher = request.app.state.dispatcher
    return dispatcher.records


Records = Annotated[JobRecords, Depends(_records)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Makes a retry safe: the same key and request give the first job again.",
    ),
]


@router.post(
    "",
    status_code=202,
    response_model=Job,
    openapi_extra=takes(SelectionRequest, examples.SELECTIONS),
)
async def submit_job(
    request: Request, records: Records, owner: Owner, key: IdempotencyKey = None
) -> Response:
    """Check a selection request now, and run it in the background."""
    job_id = await hand_over(request, "foldwise.server.jobs.submission:submit_job", key)
    reply = await _as_json(request, records, owner, job_id)
    request.app.state.dispatcher.wake()
    response = respond(request, reply, 202)
    response.headers["Location"] = f"/v1/jobs/{job_id}"
    return response


@router.get("")
def list_jobs(
    records: Records,
    owner: Owner,
    limit: Limit = PAGE_ITEMS,
    after: After = None,
    status: JobStatus | None = None,
) -> JobPage:
    """Your jobs, newest first."""
    return records.list(owner, limit, after, status)


@router.get("/{id}", response_model=Job, responses=ALSO_HTML)
async def get_job(request: Request, records: Records, owner: Owner, id: str) -> Response:
    """A job's status and progress, and in the end its result or error."""
    wants_page = prefers(request.headers.get("accept"), HTML)
    if wants_page and (report := await run_in_threadpool(records.report, owner, id)):
        return respond(request, Reply(await spooled(request, report), HTML))
    return respond(request, await _as_json(request, records, owner, id))


@router.post("/{id}/cancel", response_model=Job)
async def cancel_job(request: Request, records: Records, owner: Owner, id: str) -> Response:
    """Stop a job. One that has already finished stays as it is."""
    await run_in_threadpool(records.cancel, owner, id)
    return respond(request, await _as_json(request, records, owner, id))


@router.delete("/{id}", status_code=204)
def delete_job(records: Records, owner: Owner, id: str) -> None:
    """Stop a job if need be, and delete it with its data and result. A saved model stays."""
    records.delete(owner, id)


async def _as_json(request: Request, records: JobRecords, owner: str, job_id: str) -> Reply:
    """The result is JSON already, and may be large: it is copied in, not parsed."""
    job, result = await run_in_threadpool(records.read, owner, job_id)
    head = job.model_dump_json().encode().removesuffix(b"}") + b',"result":'
    return Reply(await spooled(request, result, head, b"}") if result else Spool(head + b"null}"))
