"""A request id, a log line and metrics for every request."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.server.api.problems import ProblemResponse, problem
from foldwise.server.compute.scheduler import Scheduler
from foldwise.server.logs import log_request, request_id

_HUNG_UP = 499  # As nginx logs it.
_USABLE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_SECONDS_BUCKETS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 100, 300)
_SAFETY_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"SAMEORIGIN")]
_log = logging.getLogger(__name__)


class Metrics(Collector):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self.registry = CollectorRegistry()
        requests = Counter(
            "foldwise_requests",
            "Requests answered.",
            ["method", "route", "status"],
            registry=self.registry,
        )
        seconds = Histogram(
            "foldwise_request_duration_seconds",
            "From a request's headers to the end of its reply.",
            ["route"],
            buckets=_SECONDS_BUCKETS,
            registry=self.registry,
        )
        self.requests, self.seconds = cache(requests.labels), cache(seconds.labels)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def collect(self) -> Iterator[Metric]:
        running = GaugeMetricFamily("foldwise_running_requests", "In a worker.", labels=["lane"])
        queued = GaugeMetricFamily("foldwise_queued_requests", "Waiting.", labels=["lane"])
        for lane in self._scheduler.lanes:
            running.add_metric([lane.name], lane.running)
            queued.add_metric([lane.name], lane.waiting)
        yield from (running, queued)
        held = self._scheduler.held_bytes.used
        yield GaugeMetricFamily("foldwise_queued_bytes", "Of bodies and replies held.", held)
        memory, waiting = self._scheduler.memory, self._scheduler.waiting_for_memory
        yield GaugeMetricFamily("foldwise_reserved_bytes", "Of memory, for work.", memory.used)
        yield GaugeMetricFamily("foldwise_waiting_for_memory", "Tasks.", waiting)
        pools = (self._scheduler.foreground, self._scheduler.background)
        alive, replaced = sum(pool.alive for pool in pools), sum(pool.replaced for pool in pools)
        yield GaugeMetricFamily("foldwise_workers", "Warm worker processes.", alive)
        yield CounterMetricFamily("foldwise_worker_restarts", "Workers replaced.", replaced)


class TelemetryMiddleware:
    """The outermost layer, which therefore also answers for whatever nothing else has caught."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        identifier = Headers(scope=scope).get("x-request-id", "")
        if not _USABLE_ID.fullmatch(identifier):
            identifier = random.randbytes(12).hex()
        request_id.set(identifier)
        status = None

        async def send_marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                marks = [(b"x-request-id", identifier.encode()), *_SAFETY_HEADERS]
                message["headers"] = [*message.get("headers", ()), *marks]
            await send(message)

        failure = None
        try:
            await self._app(scope, receive, send_marked)
        except ClientDisconnect:
            pass
        except asyncio.CancelledError:
            failure = problem(503, "shutting_down", "The server is stopping. Try again.")
        except Exception:
            _log.exception("request failed")
            detail = f"Foldwise failed, through no fault of yours. Its log says why: {identifier}."
            failure = problem(500, "internal_error", detail)
        if failure and status is None:
            await ProblemResponse(failure)(scope, receive, send_marked)
        self._record(scope, status or _HUNG_UP, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, since a path or a query can hold anything that the caller typed.
        route = getattr(scope.get("route"), "path", "unrouted")
        method = scope["method"]
        self._metrics.requests(method, route, status).inc()
        self._metrics.seconds(route).observe(seconds)
        fields = {
            "method": method,
            "route": route,
            "status": status,
            "code": scope.get("problem_code"),
            "milliseconds": round(1000 * seconds, 1),
        }
        routine = status == 200 and route.startswith(("/health/", "/metrics"))
        if _log.isEnabledFor(logging.DEBUG if routine else logging.INFO):
            log_request("debug" if routine else "info", fields)
