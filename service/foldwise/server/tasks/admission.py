"""Refusing work that would outlast the time that it has."""

from foldwise.errors import UnusableError
from foldwise.server.settings import Settings

# Few estimates are more than this many times too high, so little that is refused would succeed.
_ESTIMATE_SLACK = 1.5
_SERIAL_SHARE = 0.1  # Of a selection, which further cores do not speed up.


def wall_seconds(core_seconds: float, settings: Settings) -> float:
    """On this server, while it has nothing else to do."""
    return core_seconds * (_SERIAL_SHARE + (1 - _SERIAL_SHARE) / settings.workers)


def check_time(core_seconds: float, settings: Settings, max_seconds: float | None) -> None:
    """`max_seconds` is how long the caller will wait for a request. A job has none."""
    seconds, setting = wall_seconds(core_seconds, settings), "timeout_seconds"
    advice = "Ask for fewer candidates, folds or rows, or send a selection to /v1/jobs."
    if max_seconds is None:
        setting, advice = "job_timeout_seconds", "Ask for fewer candidates, folds or rows."
    if seconds > _ESTIMATE_SLACK * (deadline := getattr(settings, setting)):
        past = f"past the deadline of {deadline:,g} ({setting})"
    elif max_seconds is not None and seconds > max_seconds:
        past = f"past the {max_seconds:,g} that you allow"
    else:
        return
    detail = f"This would take about {seconds:,.0f} seconds, {past}. {advice}"
    raise UnusableError("too_costly", detail)
