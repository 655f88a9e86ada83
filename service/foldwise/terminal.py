"""How a command behaves in a shell: a quick start, a progress bar, output and exit codes."""

import gc
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from foldwise.errors import FoldwiseError, printable

Value = TypeVar("Value")

_BAD_INPUT, _INTERRUPTED = 2, 130  # A fault in Foldwise is Python's own 1, with a traceback.


@contextmanager
def as_a_command() -> Iterator[None]:
    """Most of a small table's time is start-up, and this process is ours to tune for it."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or it starts threads that only spin.
    gc.set_threshold(200_000)  # Imports make many objects, and no garbage.
    sys.meta_path.insert(0, finder := _WithoutPandas())
    try:
        yield
    except FoldwiseError as error:
        complain(f"foldwise: {error.detail} [{error.code}]")
        sys.exit(_BAD_INPUT)
    except KeyboardInterrupt:
        complain("Interrupted.")
        os._exit(_INTERRUPTED)  # Without waiting for threads that are deep in a factorisation.
    finally:
        sys.meta_path.remove(finder)
        gc.freeze()  # Or Python collects all that was imported, as it exits.


class _WithoutPandas:
    """Arrow imports pandas if it can, only to learn that an array is not a Series."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def with_progress(work: Callable[[Callable[[float], None]], Value], label: str) -> Value:
    """On another thread, since Python hears Ctrl-C only between calls into compiled code."""
    thread = ThreadPoolExecutor(1)
    if not sys.stderr.isatty():
        return thread.submit(work, lambda share: None).result()
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task(label, total=None)
        return thread.submit(work, lambda done: bar.update(line, total=1, completed=done)).result()


def output(text: str | Iterable[bytes]) -> None:
    """As UTF-8, whatever the locale. A reader that has had enough, such as `head`, is no fault."""
    try:
        sys.stdout.buffer.writelines(
            [text.encode(errors="replace")] if isinstance(text, str) else text
        )
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # Python flushes again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def complain(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
