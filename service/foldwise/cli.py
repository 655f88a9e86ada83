"""The `foldwise` command. Workers import this file too, so heavy imports wait in the commands."""

import json
import sys
from typing import Annotated

import typer
from pydantic import ValidationError

from foldwise.errors import FoldwiseError
from foldwise.server.settings import Settings

main = typer.Typer(
    help="Model selection as a REST service. Settings are FOLDWISE_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@main.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Run the service until it is interrupted."""
    from foldwise.server.api.access import NEEDS_KEYS, is_loopback
    from foldwise.server.api.server import run_server
    from foldwise.server.app import create_app

    settings = _settings()
    if not (is_loopback(host) or settings.api_keys or settings.behind_gateway):
        sys.exit(f"Refusing to listen on {host}. {NEEDS_KEYS}")
    try:
        app = create_app(settings)
    except FoldwiseError as error:
        sys.exit(error.detail)
    run_server(app, settings, host, port)


@main.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from foldwise.server.app import create_app

    print(json.dumps(create_app(_settings()).openapi(), indent=1))


def _settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FOLDWISE_{str(f['loc'][0]).upper()}: {f['msg']}." for f in error.errors())
        sys.exit("\n".join(faults))
