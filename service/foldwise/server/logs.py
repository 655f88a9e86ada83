"""Logs: one JSON object a line on standard output, never holding a caller's data or a key."""

import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_JsonFormatter())
    # Libraries stay at WARNING, since their chatter can hold statements and URLs.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # Never shown.
    logging.getLogger("foldwise").setLevel(level.upper())


class _JsonFormatter(logging.Formatter):
    """More keys are logged with `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # Its type and place only: an exception's message often quotes the data.
            entry["error"] = type(error).__qualname__
            entry["stack"] = [
                f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
                for frame, line in traceback.walk_tb(error.__traceback__)
            ]
        return msgspec.json.encode(entry).decode()
