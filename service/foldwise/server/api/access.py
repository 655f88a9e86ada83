"""Who may call: the holder of a key or, on a server without keys, anyone but a foreign web page."""

from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated

from fastapi import Depends, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.errors import FoldwiseError, ForbiddenError, UnauthorizedError, quoted
from foldwise.server.api.keyring import Keyring
from foldwise.server.api.problems import ProblemResponse, describe
from foldwise.server.settings import Settings

KEYLESS_OWNER = "local"
NEEDS_KEYS = (
    "Without API keys, Foldwise serves only this machine. Set FOLDWISE_API_KEYS, or "
    "FOLDWISE_BEHIND_GATEWAY=true if a gateway in front of it authenticates callers."
)
_OPEN_PATHS = {"/", "/docs", "/openapi.json"}
_OPEN_PREFIXES = ("/health/", "/docs/")


def is_open(path: str) -> bool:
    """Health checks and fixed pages need no key. Everything else does."""
    return path in _OPEN_PATHS or path.startswith(_OPEN_PREFIXES)


async def owner_of(request: Request) -> str:  # FastAPI would run a plain function on a thread.
    """Whose stored things this request may see."""
    owner: str = request.scope["owner"]
    return owner


Owner = Annotated[str, Depends(owner_of)]


class AccessMiddleware:
    """Refuses a stranger before a byte of the body is read."""

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app = app
        self._has_keys = settings.has_keys
        self._keyring = keyring
        self._behind_gateway = settings.behind_gateway
        self._hosts = {"localhost", *(host.lower() for host in settings.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_open(scope["path"]):
            try:
                scope["owner"] = self._identify(scope, _headers(scope))
            except FoldwiseError as refusal:
                return await ProblemResponse(describe(refusal))(scope, receive, send)
        return await self._app(scope, receive, send)

    def _identify(self, scope: Scope, headers: dict[str, str]) -> str:
        if self._has_keys:
            return self._key_holder(headers.get("authorization", ""))
        if not self._behind_gateway and not is_loopback(scope["server"][0]):
            raise ForbiddenError("keys_required", NEEDS_KEYS)
        self._refuse_unknown_host(headers.get("host", "localhost"))
        _refuse_other_origins(headers)
        return KEYLESS_OWNER

    def _key_holder(self, authorization: str) -> str:
        scheme, _, key = authorization.partition(" ")
        owner = self._keyring.owner(key.strip().encode("latin-1"))
        if scheme.lower() != "bearer" or owner is None:
            detail = "Send one of this server's API keys, as 'Authorization: Bearer KEY'."
            raise UnauthorizedError("unauthorized", detail)
        return owner

    def _refuse_unknown_host(self, host: str) -> None:
        """A page can point its own domain at this address, and so become of the same origin."""
        name = (host[1:].partition("]") if host[:1] == "[" else host.partition(":"))[0].lower()
        if name not in self._hosts and "*" not in self._hosts and not _is_address(name):
            raise ForbiddenError(
                "unknown_host",
                f"A server without API keys does not answer to the name {quoted(name)}. Call it "
                "as localhost or by its address, or add the name to FOLDWISE_ALLOWED_HOSTS.",
            )


def _headers(scope: Scope) -> dict[str, str]:
    """The first of each name. Starlette's class takes a microsecond for each that is absent."""
    pairs = reversed(scope["headers"])
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in pairs}


def _refuse_other_origins(headers: dict[str, str]) -> None:
    if site := headers.get("sec-fetch-site"):
        foreign = site not in ("same-origin", "none")
    else:
        origin = headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2] != headers.get("host")
    if foreign:
        raise ForbiddenError(
            "cross_origin",
            "A server without API keys does not answer other sites' pages. Use its own page at /.",
        )


@lru_cache(maxsize=64)
def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
