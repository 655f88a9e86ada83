"""A selection as plain text that fits one screen."""

from collections.abc import Sequence

from foldwise.errors import quoted
from foldwise.fields import Notice
from foldwise.report.lines import interval, table, wrapped
from foldwise.report.units import rooted
from foldwise.report.words import capital, model_name, settings
from foldwise.schemas.selection_response import SelectionResponse
from foldwise.selection.metrics.registry import METRICS
from foldwise.wording import counted, listed, number, percent

MOST_LINES = 40
_MOST_FINALISTS = 6


def selection_text(response: SelectionResponse, file_name: str | None = None) -> str:
    response = rooted(response)
    lines = [*wrapped(response.summary, most=8), "", *_estimates(response), ""]
    lines += [*_finalists(response), "", *_data(response, file_name), *_kept(response)]
    if response.notices:
        lines += ["", *_notices(response.notices, room=MOST_LINES - len(lines) - 1)]
    return "\n".join(lines)


def _estimates(response: SelectionResponse) -> list[str]:
    heading = "Optimistic estimate" if response.estimate.optimistic else "Estimate"
    rows = [[heading, "Value", "95% interval", "Baseline"]]
    for name, found in response.estimate.metrics.items():
        bounds = interval(found.low, found.high)
        title = capital(METRICS[name].title)
        rows.append([title, number(found.value), bounds, number(found.baseline)])
    return table(rows)


def _finalists(response: SelectionResponse) -> list[str]:
    """The final model's members first, then the best of the others."""
    weights = {member.entry: percent(member.weight) for member in response.members}
    others = [found for found in response.finalists if found.entry not in weights]
    others.sort(key=lambda found: (found.difference is None, found.difference or 0))
    ranked = [*response.members, *others]
    rows = [["Finalist", "Settings", f"Validation {response.spec.metric}", "Weight"]]
    for found in ranked[:_MOST_FINALISTS]:
        name, weight = capital(model_name(response, found.entry)), weights.get(found.entry, "")
        rows.append([name, settings(found), number(found.score), weight])
    if len(response.members) == 1:
        rows = [row[:-1] for row in rows]
    left_out = len(ranked) - _MOST_FINALISTS
    return table(rows) + [f"… and {left_out:,} more"] * (left_out > 0)


def _data(response: SelectionResponse, file_name: str | None) -> list[str]:
    data = response.data
    rows = counted(data.rows, "row")
    rows = rows if data.rows_used == data.rows else f"{data.rows_used:,} of {rows}"
    rows += f" of {quoted(file_name)}" if file_name else ""
    features = counted(len(data.columns), "feature")
    said = f"Predicts {quoted(response.spec.target)} from {features}, learned on {rows}."
    if data.left_out:
        said += f" Left out: {listed(data.left_out)}."
    if names := [own["name"] for own in response.importance or () if (own["low"] or 0) > 0]:
        said += f" It leans most on {listed(names)}."
    return wrapped(said, most=4)


def _kept(response: SelectionResponse) -> list[str]:
    if (kept := response.kept) is None:
        return []
    names = ", ".join(column.name for column in kept.columns)
    said = f"The {model_name(response, kept.entry)} kept {len(kept.columns):,}"
    return wrapped(f"{said}: {names}." if names else f"{said}.", most=2)


def _notices(notices: Sequence[Notice], room: int) -> list[str]:
    """Whole while they fit; the rest by their codes."""
    lines: list[str] = []
    for index, notice in enumerate(notices):
        own = wrapped(f"! {notice.message}", most=6, indent="  ")
        if len(lines) + len(own) > room - 2 * (index + 1 < len(notices)):
            codes = ", ".join(dict.fromkeys(notice.code for notice in notices[index:]))
            more = f"! {len(notices) - index:,} more in the JSON and the report: {codes}."
            return lines + wrapped(more, most=2, indent="  ")
        lines += own
    return lines
