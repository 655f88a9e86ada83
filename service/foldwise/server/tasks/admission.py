"""Refusing work that would outlast the time that it has."""

from foldwise.errors import UnusableError
from foldwise.server.settings import Settings

# An estimate can be this many times too high, and work that would succeed is never refused.
_ESTIMATE_SLACK = 4


def check_time(core_seconds: float, settings: Settings, max_seconds: float | None) -> None:
    """`max_seconds` is how long the caller will wait for a request. A job has none."""
    seconds, setting = core_seconds / settings.workers, "timeout_seconds"
    advice = "Ask for fewer candidates, folds or rows, or send a selection to /v1/jobs."
    if max_seconds is None:
        setting, advice = "job_timeout_seconds", "Ask for fewer candidates, folds or rows."
    if seconds > _ESTIMATE_SLACK * (deadline := getattr(settings, setting)):
        past = f"far past the deadline of {deadline:,g} ({setting})"
    elif max_seconds is not None and seconds > max_seconds:
        past = f"past the {max_seconds:,g} that you allow"
    else:
        return
    detail = f"This would take about {seconds:,.0f} seconds, {past}. {advice}"
    raise UnusableError("too_costly", detail)
