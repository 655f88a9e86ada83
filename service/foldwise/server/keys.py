"""API keys, and whose stored things each one opens."""

import hashlib
import re
from collections.abc import Iterable

_OWNER_MARK = "@owner:"
_OWNER = re.compile(r"[A-Za-z0-9._-]{1,64}")


def digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def owners_by_digest(entries: Iterable[str]) -> dict[str, str]:
    """An entry is `KEY@owner:OWNER`, or a bare key, whose owner is its digest.

    Raises `ValueError`, in words that quote no key.
    """
    owners: dict[str, str] = {}
    for place, entry in enumerate(entries, 1):
        key, mark, owner = entry.partition(_OWNER_MARK)
        if mark and not (key.strip() and _OWNER.fullmatch(owner)):
            raise ValueError(
                f"entry {place} must be KEY{_OWNER_MARK}OWNER, where OWNER is up to 64 letters, "
                "digits, '.', '_' and '-'"
            )
        known_as = digest(key.strip().encode())
        if owners.setdefault(known_as, owner or known_as) != (owner or known_as):
            raise ValueError(f"entry {place} gives a key a second owner")
    return owners
