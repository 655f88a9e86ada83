"""When a reply is not JSON, and the headers that it then carries."""

import re

HTML, TEXT, CSV = "text/html", "text/plain", "text/csv"
NOTHING_ALLOWED = "default-src 'none'; base-uri 'none'; form-action 'none'"

# A stored report may have an older stylesheet, so each names its own, by hash, in a <meta> tag.
_REPORT_POLICY = f"{NOTHING_ALLOWED}; style-src 'unsafe-inline'; img-src data:"
_RANGE = re.compile(r"([^\s;,]+)(?:[^,]*?;\s*q=([01](?:\.\d*)?))?[^,]*")


def prefers(accept: str | None, media_type: str) -> bool:
    """JSON is the default: an Accept header must name the other type, and rank it higher."""
    if media_type not in (accept := (accept or "").lower()):
        return False
    qualities = {name: float(q or 1) for name, q in _RANGE.findall(accept)}
    rank = qualities.get(media_type, 0)
    if "application/json" in qualities:
        return rank > qualities["application/json"]
    return rank > 0 and rank >= qualities.get("application/*", qualities.get("*/*", 0))


def headers_for(media_type: str) -> dict[str, str]:
    guards = {"Content-Security-Policy": _REPORT_POLICY} if media_type == HTML else {}
    return {"Vary": "Accept", **guards}
