"""Logs: one JSON object a line on standard output, never holding a caller's data or a key."""

import asyncio
import logging
import sys
import traceback
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_unwritten: list[dict[str, object]] = []
_encoder = msgspec.json.Encoder()


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_JsonFormatter())
    # Libraries stay at WARNING, since their chatter can hold statements and URLs.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("foldwise").setLevel(level.upper())


def log_request(level: str, fields: dict[str, object]) -> None:
    """Written once for each turn of the event loop: `logging` adds a sixth to a prediction."""
    if not _unwritten:
        asyncio.get_running_loop().call_soon(_write_requests)
    _unwritten.append(_entry(level, "request", fields))


def _write_requests() -> None:
    lines = _encoder.encode_lines(_unwritten).decode()
    _unwritten.clear()
    with suppress(OSError):  # As `logging` does: a full disk must not stop the answers.
        print(lines, end="", flush=True)


def _entry(level: str, message: str, fields: dict[str, object]) -> dict[str, object]:
    common = {"time": datetime.now(UTC), "level": level, "message": message}
    return common | {"request_id": request_id.get()} | fields


class _JsonFormatter(logging.Formatter):
    """More keys are logged with `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record.levelname.lower(), record.getMessage(), getattr(record, "fields", {}))
        if record.exc_info and (error := record.exc_info[1]):
            # Its type and place only: an exception's message often quotes the data.
            entry["error"] = type(error).__qualname__
            entry["stack"] = [
                f"{frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
                for frame, line in traceback.walk_tb(error.__traceback__)
            ]
        return _encoder.encode(entry).decode()
