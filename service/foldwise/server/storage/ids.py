"""Ids that cannot be guessed and that sort by age, so the last of a page is its cursor."""

import re
import secrets
import time

ID_PATTERN = r"^[0-9a-f]{40}$"


def new_id() -> str:
    return f"{time.time_ns():016x}{secrets.token_hex(12)}"


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None
