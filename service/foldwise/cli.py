"""The `foldwise` command. Workers import this file too, so heavy imports wait in the commands."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

import foldwise
from foldwise.errors import FoldwiseError, UnusableError
from foldwise.terminal import as_a_command, complain, output, with_progress

if TYPE_CHECKING:
    from foldwise.server.settings import Settings

main = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

File = Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV, xlsx, Parquet or JSON.")]
Spec = Annotated[str, typer.Option(metavar="JSON", help="Any other keys of the request.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the whole reply, as JSON.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"foldwise {foldwise.__version__}")
        raise typer.Exit


@main.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Choose a model for a table, with an honest estimate of its error."""


@main.command()
def select(
    file: File,
    target: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
    spec: Spec = "{}",
    test: Annotated[Path | None, typer.Option(help="A test set with the same columns.")] = None,
    model: Annotated[Path | None, typer.Option(help="Write the model here, as JSON.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write the report here, as HTML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Choose a model for a table, and estimate its error on new rows."""
    with as_a_command():
        options = _request(spec, target=target)
        _check_outputs([model, report], inputs=[file, test])

        def work(progress: Callable[[float], None]) -> "foldwise.Result":
            from foldwise import in_process, library

            return library.Result.of(in_process.select(file, test, options, progress))

        found = with_progress(work, "Selecting")
        if model:
            _write(model, found.save)
        if report:
            _write(report, lambda path: path.write_bytes(found.report().encode()))
        output(f"{found.model_dump_json() if as_json else found}\n")


@main.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="From `select --model`.")],
    file: File,
    interval: Annotated[
        float | None, typer.Option(help="Regression: add bounds that cover this share, as in 0.9.")
    ] = None,
    spec: Spec = "{}",
    as_json: AsJson = False,
) -> None:
    """Apply a model to new rows, and print CSV."""
    with as_a_command():
        options = _request(spec, interval=interval)
        from foldwise import in_process, library
        from foldwise.report.predictions import predictions_csv, predictions_json

        found = in_process.predict(library.load(model).ready, file, options)
        if as_json:
            output(chain(predictions_json(found), [b"\n"]))
            return
        for notice in found.notices:
            complain(f"! {notice.message}")
        output(predictions_csv(found))


@main.command()
def evaluate(
    models: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="One, or several to compare.")
    ],
    file: File,
    target: Annotated[str | None, typer.Option(help="If its column has another name here.")] = None,
    spec: Spec = "{}",
    as_json: AsJson = False,
) -> None:
    """Judge a model on fresh labelled rows, and name the columns that have drifted."""
    with as_a_command():
        options = _request(spec, target=target)
        from foldwise import in_process, library

        ready = {str(path): library.load(path).ready for path in models}
        found = library.Evaluation.of(in_process.evaluate(ready, file, options))
        output(f"{found.model_dump_json() if as_json else found}\n")


@main.command()
def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Run the REST service. Its settings are FOLDWISE_* environment variables."""
    from foldwise.server.api.access import NEEDS_KEYS, is_loopback
    from foldwise.server.api.server import run_server
    from foldwise.server.app import create_app

    settings = _settings()
    if not (is_loopback(host) or settings.has_keys or settings.behind_gateway):
        sys.exit(f"Refusing to listen on {host}. {NEEDS_KEYS}")
    try:
        app = create_app(settings)
    except FoldwiseError as error:
        sys.exit(error.detail)
    run_server(app, settings, host, port)


@main.command()
def openapi() -> None:
    """Print the service's OpenAPI document."""
    from foldwise.server.app import create_app

    print(json.dumps(create_app(_settings()).openapi(), indent=1))


def _settings() -> "Settings":
    from pydantic import ValidationError

    from foldwise.server.settings import Settings

    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FOLDWISE_{str(f['loc'][0]).upper()}: {f['msg']}." for f in error.errors())
        sys.exit("\n".join(faults))


def _request(spec: str, **flags: object) -> dict[str, Any]:
    options = None
    with suppress(ValueError, RecursionError):
        options = json.loads(spec)
    if not isinstance(options, dict):
        detail = """--spec must be a JSON object, as in --spec '{"ignore": ["id"]}'."""
        raise UnusableError("invalid_json", detail)
    given = {key: value for key, value in flags.items() if value is not None}
    for key in given.keys() & options.keys():
        if given[key] != options[key]:
            detail = f"--{key} and '{key}' in --spec differ. Give one of them."
            raise UnusableError("invalid_request", detail)
    return options | given


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Before the work, which may be long."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            _cannot_write(path, "this command also reads or writes it")
        if path.is_dir() or not path.parent.is_dir():
            _cannot_write(path, "it is a folder" if path.is_dir() else "its folder does not exist")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            _cannot_write(path, "permission is denied")
        taken.add(path.resolve())


def _write(path: Path, write: Callable[[Path], object]) -> None:
    try:
        write(path)
    except OSError as error:
        _cannot_write(path, error.strerror)


def _cannot_write(path: Path, reason: str | None) -> NoReturn:
    raise UnusableError("unwritable_file", f"'{path}' cannot be written: {reason}.")
