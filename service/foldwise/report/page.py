"""Templates, filled in. Every value is escaped, and a page holds all that it needs."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from foldwise import wording
from foldwise.report import words
from foldwise.report.media import NOTHING_ALLOWED
from foldwise.selection.metrics.registry import METRICS

# The upload page's. They run as one module, in this order.
_SCRIPTS = ("calls.js", "choices.js", "model.js", "views.js")


def render(template: str, **values: object) -> bytes:
    return _environment().get_template(template).render(values).encode(errors="replace")


def policy(*, scripted: bool = False) -> str:
    """A Content-Security-Policy that admits the page's own style, and perhaps its own script."""
    allowed = f"{NOTHING_ALLOWED}; img-src data:; style-src {_hash_of(_asset('style.css'))}"
    if scripted:
        allowed += f" {_hash_of(_asset('upload/page.css'))}"
        allowed += f"; script-src {_hash_of(_script())}; connect-src 'self'"
    return allowed


@cache
def _asset(name: str) -> str:
    return (files("foldwise.report") / "templates" / name).read_text("utf-8")


def _script() -> str:
    return "\n".join(_asset(f"upload/{name}") for name in _SCRIPTS)


def _hash_of(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("foldwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        asset=_asset,
        script=_script,
        policy=policy,
        metrics=METRICS,
        counted=wording.counted,
        family_name=words.family_name,
    )
    environment.filters.update(
        number=wording.number,
        count=wording.count,
        percent=wording.percent,
        typed=words.typed,
        capital=words.capital,
        settings=words.settings,
    )
    return environment
