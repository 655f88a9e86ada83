"""An evaluation as plain text."""

from foldwise.errors import quoted
from foldwise.report.lines import interval, table, wrapped
from foldwise.report.words import capital
from foldwise.schemas.classification import Confusion
from foldwise.schemas.evaluations import (
    Classifier,
    Comparison,
    EvaluationResponse,
    ModelEvaluation,
)
from foldwise.selection.metrics.registry import METRICS
from foldwise.wording import count, number

_MOST_DRIFT = 10


def evaluation_text(response: EvaluationResponse) -> str:
    parts = [_model(own, is_alone=len(response.models) == 1) for own in response.models]
    parts.append(_classifiers(response.classifiers) if response.classifiers else [])
    names = {own.model_id: own.name for own in response.models if own.name}
    names = names if len(set(names.values())) == len(response.models) else {}
    parts.append([line for own in response.comparisons for line in _comparison(own, names)])
    parts.append([line for own in response.notices for line in _item("!", own.message)])
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _model(found: ModelEvaluation, *, is_alone: bool) -> list[str]:
    labels = [found.name, None if is_alone else found.model_id]
    lines = [*wrapped(", ".join(filter(None, labels)), most=3), *wrapped(found.summary, most=8), ""]
    promised = found.expected.metrics if found.expected else {}
    rows = [["", "Value", "95% interval", "Expected", "Baseline"]]
    for name, own in found.metrics.items():
        expected = number(promised[name].value if name in promised else None)
        figures = number(own.value), interval(own.low, own.high), expected, number(own.baseline)
        rows.append([capital(METRICS[name].title), *figures])
    lines += table(rows)
    if found.confusion and None not in (found.confusion.sensitivity, found.confusion.specificity):
        lines += ["", *wrapped(_catch(found.confusion), most=3)]
    if found.drift:
        lines += [
            "",
            *(line for own in found.drift[:_MOST_DRIFT] for line in _item("-", own.message)),
        ]
        lines += [f"… and {len(found.drift) - _MOST_DRIFT:,} more"] * (
            len(found.drift) > _MOST_DRIFT
        )
    return lines


def _catch(confusion: Confusion) -> str:
    (rejected, false_alarms), (missed, found) = confusion.matrix
    return (
        f"At its threshold it finds {count(found)} of the {count(found + missed)} "
        f"{quoted(confusion.labels[1])}, and wrongly flags {count(false_alarms)} of the "
        f"{count(rejected + false_alarms)} others."
    )


def _classifiers(found: list[Classifier]) -> list[str]:
    rows = [[own.name, number(own.auc.value), interval(own.auc.low, own.auc.high)] for own in found]
    return table([["Score", "AUC", "95% interval"], *rows])


def _comparison(found: Comparison, names: dict[str | None, str]) -> list[str]:
    first, second = (quoted(names.get(own, own)) for own in (found.first, found.second))
    said = f"Neither {first} nor {second} is clearly better"
    if found.better:
        better, worse = (first, second) if found.better == found.first else (second, first)
        said = f"{better} is better than {worse}"
    gap = f"their {METRICS[found.metric].title} differs by {number(abs(found.difference))}"
    chance = "" if found.p_value is None else f", p = {number(found.p_value, 2)}"
    return wrapped(f"{said}: {gap}{chance}.", most=4)


def _item(mark: str, text: str) -> list[str]:
    return wrapped(f"{mark} {text}", most=6, indent="  ")
