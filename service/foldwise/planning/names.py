"""What a column's name hints at, where its cells alone could be ids or measurements."""

import re
from enum import Enum, auto

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
_IDS = re.compile(r"u?u?ids?|guid|identifier|pk|key|row(id|names?|num(ber)?|no)?")
_COUNTERS = re.compile(
    r"[#]|no|nr|num|number|nummer|n[uú]m[eé]ro|idx|index|serial|seq|obs|observation|record|case|"
    r"unnamed|\w{3,}id"
)
_SUBJECTS = re.compile(
    r"subj(ect)?|patient|participant|person|individual|user|customer|client|student|animal|"
    r"family|household|hospital|clinic|site|store|shop|firm|company|device|machine|sensor|"
    r"batch|cluster|plot|litter|session|speaker"
)
_QUANTITIES = re.compile(
    r"(dose|dosage|time|year|yr|quarter|month|week|day|date|hour|minute|second|age|period|step|"
    r"epoch|cycle|trial|visit|size|count|temp|temperature|depth|distance|length|height|"
    r"weight|price|score|mass|amount|concentration)s?|mg|t"
)


class Hint(Enum):
    ID = auto()  # customer_id
    SUBJECT = auto()  # patient
    COUNTER = auto()  # order_no, but also atomic_number
    QUANTITY = auto()  # week_no


def words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


def hint_in(name: str) -> Hint | None:
    words = words_in(name)
    if _IDS.fullmatch(words[-1]) or words[0] == "id":
        return Hint.ID
    if any(map(_QUANTITIES.fullmatch, words)):
        return Hint.QUANTITY
    is_counter = bool(_COUNTERS.fullmatch(words[-1]))
    if len(words) <= 1 + is_counter and _SUBJECTS.fullmatch(words[0]):  # Not cost_per_patient.
        return Hint.SUBJECT
    return Hint.COUNTER if is_counter else None
