"""Foldwise from Python, on a server."""

import io
import json
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar
from urllib.parse import quote

import httpx
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError

from foldwise import in_process
from foldwise.errors import DeadlineError, FoldwiseError, Place, UnavailableError, UnusableError
from foldwise.in_process import Progress
from foldwise.ingest.frames import as_parts, file_name
from foldwise.library import Data, Evaluation, Model, Result
from foldwise.model.document import ModelDocument
from foldwise.schemas.predictions import Predictions
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.schemas.service import ERRORS, MAX_SECONDS_HEADER

Reply = TypeVar("Reply", bound=BaseModel)
Form = dict[str, bytes]

_JSON = {"Content-Type": "application/json"}
_HTML = {"Accept": "text/html"}
_TIMEOUT = httpx.Timeout(60, connect=10, read=600)  # Past a server's own usual deadline.
_LONGEST_POLL_SECONDS = 2


class Client:
    """A Foldwise server. Its methods take, give and raise what the library's do.

    A selection estimated at over `job_seconds` goes as a job. A busy server is asked again when it
    says to, for up to `retry_seconds`. `http` is for `httpx.Client`: `verify`, `proxy` and so on.
    """

    def __init__(
        self,
        url: str,
        api_key: str | None = None,
        *,
        job_seconds: float = 10,
        retry_seconds: float = 60,
        **http: Any,
    ) -> None:
        headers = httpx.Headers(http.pop("headers", None))
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        url = url if "://" in url else f"http://{url}"
        self._settings = {"base_url": url, "headers": headers, "timeout": _TIMEOUT, **http}
        self._http = httpx.Client(**self._settings)
        self._job_seconds, self._retry_seconds = job_seconds, retry_seconds

    def select(
        self,
        data: Data,
        target: str | None = None,
        *,
        test: Data | None = None,
        progress: Progress | None = None,
        **options: Any,
    ) -> Result:
        """As `foldwise.select`. `data` may also be `{"id": …}`, and `save_model` applies."""
        form = _form(data, test, {"target": target, **options})
        spec = json.loads(form["spec"])
        include = spec.get("include", [])
        adds_model = isinstance(include, list) and "model" not in include
        if adds_model:  # For the result to predict with.
            form = _changed(form, include=[*include, "model"])

        def report() -> bytes:
            """The server keeps nothing of a request, so it repeats the work."""
            again = _changed(form, include=include, save_model=False)
            return self._send("POST", "/v1/selections", _HTML, again).content

        if (reply := self._select_now(form)) is None:
            reply, page = self._select_as_job(form, progress)
        else:
            page = None
            if progress:
                progress(1.0)
        document = reply["model"]
        if adds_model:
            reply["model"], reply["spec"]["include"] = None, include
        return Result.holding(
            _as_selection(reply),
            lambda: _as_document(document),
            (lambda: page) if page else report,
            file_name(data),
        )

    def submit(
        self, data: Data, target: str | None = None, *, test: Data | None = None, **options: Any
    ) -> str:
        """Start a selection as a job, and give its id without waiting. It includes the model."""
        return self._submit(_form(data, test, {"target": target, "include": ["model"], **options}))

    def result(self, job_id: str, *, progress: Progress | None = None) -> Result:
        """Wait for a job. Interrupting this leaves the job running."""
        reply = self._wait(job_id, progress)
        document, model_id = reply["model"], reply["model_id"]

        def chosen() -> ModelDocument:
            return _as_document(document) if document else self.load(model_id).document

        return Result.holding(
            _as_selection(reply),
            chosen if document or model_id else None,
            lambda: self._report(job_id),
        )

    def predict(
        self, model_id: str, data: Data, *, interval: float | None = None, **options: Any
    ) -> Predictions:
        """Apply a model that was stored with `save_model`."""
        form = _form(data, None, {"model_id": model_id, "interval": interval, **options})
        if isinstance(data, list | dict) and form["dataset"].startswith(b"{"):
            # As JSON, a lone row is answered without a worker.
            body = b'%b,"dataset":%b}' % (form["spec"][:-1], form["dataset"])
            return _validated(Predictions, self._json("POST", "/v1/predictions", _JSON, body))
        return _validated(Predictions, self._json("POST", "/v1/predictions", form=form))

    def evaluate(self, model_ids: str | Sequence[str], data: Data, **options: Any) -> Evaluation:
        """Judge stored models on fresh labelled rows, and compare them."""
        ids = [model_ids] if isinstance(model_ids, str) else model_ids
        form = _form(data, None, {"model_ids": ids, **options})
        return _validated(Evaluation, self._json("POST", "/v1/evaluations", form=form))

    def load(self, model_id: str) -> Model:
        """Download a stored model, to predict in this process."""
        text = self._send("GET", f"/v1/models/{quote(model_id, safe='')}").content
        return Model(in_process.read_model(text))

    def close(self) -> None:
        """Close its connections. It opens new ones if it is used again."""
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _select_now(self, form: Form) -> Any:
        """The reply, or None if the work is too long to wait for."""
        try:
            patience = {MAX_SECONDS_HEADER: f"{self._job_seconds:g}"}
            return self._json("POST", "/v1/selections", patience, form)
        except FoldwiseError as error:
            if error.code == "too_costly" or isinstance(error, DeadlineError):
                return None
            raise

    def _select_as_job(self, form: Form, progress: Progress | None) -> tuple[Any, bytes]:
        job_id = self._submit(form)
        try:
            return self._wait(job_id, progress), self._report(job_id)
        except KeyboardInterrupt:  # Nobody else knows its id.
            with suppress(httpx.HTTPError):
                self._http.post(f"{_job(job_id)}/cancel", timeout=5)
            raise

    def _submit(self, form: Form) -> str:
        once = {"Idempotency-Key": uuid.uuid4().hex}
        return str(self._json("POST", "/v1/jobs", once, form)["id"])

    def _wait(self, job_id: str, progress: Progress | None) -> Any:
        began, is_known = time.monotonic(), False
        while True:
            job = self._json("GET", _job(job_id), through_outages=is_known)
            if progress:
                progress(job["progress"])
            if job["status"] == "succeeded":
                return job["result"]
            if job["status"] == "failed":
                raise _error(job["error"])
            if job["status"] == "cancelled":
                raise UnusableError("job_cancelled", f"Job {job_id} was cancelled.")
            is_known = True
            time.sleep(min(0.05 + (time.monotonic() - began) / 10, _LONGEST_POLL_SECONDS))

    def _report(self, job_id: str) -> bytes:
        response = self._send("GET", _job(job_id), _HTML)
        is_page = response.headers.get("content-type", "").startswith("text/html")
        return response.content if is_page else b"<p>The server could not make this report.</p>"

    def _json(self, *request: Any, **options: Any) -> Any:
        response = self._send(*request, **options)
        try:
            return response.json()
        except ValueError:
            raise _error(_problem(response)) from None

    def _send(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str] | None = None,
        form: Form | bytes | None = None,
        *,
        through_outages: bool = False,
    ) -> httpx.Response:
        """`through_outages` also waits for a server that restarts, as its jobs do."""
        if self._http.is_closed:
            self._http = httpx.Client(**self._settings)
        deadline = time.monotonic() + self._retry_seconds
        while True:
            pause = 1.0 if through_outages else None
            try:
                body: dict[str, Any] = (
                    {"content": form} if isinstance(form, bytes) else {"files": _files(form or {})}
                )
                response = self._http.request(method, path, headers=headers, **body)
            except httpx.RequestError as failure:
                place = self._http.base_url.copy_with(userinfo=b"")
                detail = f"No answer came from {place} ({failure!r}). Is Foldwise running there?"
                error: FoldwiseError = UnavailableError("server_unreachable", detail)
            else:
                if response.is_success:
                    return response
                error = _error(_problem(response))
                if response.status_code in (429, 503):
                    pause = _retry_after(response)
                elif response.status_code not in (502, 504):  # A gateway's word for an outage.
                    raise error
            if pause is None or time.monotonic() + pause > deadline:
                raise error
            time.sleep(pause)


def _job(job_id: str) -> str:
    return f"/v1/jobs/{quote(job_id, safe='')}"


def _form(data: Data, test: Data | None, options: Mapping[str, Any]) -> Form:
    form = {}
    for name, part in as_parts(data, test, options).items():
        if isinstance(part, bytes):
            form[name] = part
        else:
            pq.write_table(part, file := io.BytesIO())
            form[name] = file.getvalue()
    return form


def _files(form: Form) -> dict[str, tuple[str, bytes]]:
    """Multipart carries a file's name in its part's header."""
    parts = dict(form)
    name = parts.pop("file_name", b"upload").decode()
    return {key: (name if key == "dataset" else key, part) for key, part in parts.items()}


def _changed(form: Form, **options: Any) -> Form:
    return form | {"spec": json.dumps(json.loads(form["spec"]) | options).encode()}


def _retry_after(response: httpx.Response) -> float:
    """In seconds, though it may be given as a date."""
    text, seconds = response.headers.get("retry-after", ""), 1.0
    with suppress(ValueError):
        seconds = (
            int(text) if text.isdecimal() else parsedate_to_datetime(text).timestamp() - time.time()
        )
    return max(seconds, 0.1)


def _problem(response: httpx.Response) -> Mapping[str, Any]:
    """The server's, or one that stands for the answer of something in its place."""
    with suppress(ValueError):
        if isinstance(problem := response.json(), dict) and {"code", "detail"} <= problem.keys():
            return problem | {"status": response.status_code}
    detail = (
        f"{response.url.copy_with(userinfo=b'')} answered {response.status_code} "
        f"{response.reason_phrase}, and not as Foldwise does. Check the URL, and any gateway."
    )
    return {"status": response.status_code, "code": "unexpected_reply", "detail": detail}


def _error(problem: Mapping[str, Any]) -> FoldwiseError:
    places = [Place(place["pointer"], place["detail"]) for place in problem.get("errors", ())]
    kind = ERRORS.get(problem["status"], FoldwiseError)
    return kind(problem["code"], problem["detail"], places=places)


def _as_document(document: object) -> ModelDocument:
    return in_process.read_model(json.dumps(document).encode())


def _as_selection(reply: dict[str, Any]) -> SelectionResponse:
    if "members" not in reply:  # From 0.1.0, whose ensembles weighed every finalist alike.
        selected, finalists = reply["selected"], reply["finalists"] * reply["spec"]["ensemble"]
        others = [
            f for f in finalists if f["entry"] != selected["entry"] and f["score"] is not None
        ]
        reply["members"] = [
            each | {"weight": 1 / (1 + len(others))} for each in (selected, *others)
        ]
    return _validated(SelectionResponse, reply)


def _validated(schema: type[Reply], reply: dict[str, Any]) -> Reply:
    """A later server's new keys are dropped, and those that an earlier one lacks are null."""
    try:
        return schema.model_validate(reply, extra="ignore")
    except ValidationError as error:
        for finding in error.errors():
            if finding["type"] == "missing":
                finding["input"][finding["loc"][-1]] = None
    return schema.model_validate(reply, extra="ignore")
