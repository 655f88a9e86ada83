"""Runs the app on Uvicorn."""

import gc
import logging
import os
import resource
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from foldwise.server.api.protocol import BoundedProtocol
from foldwise.server.logs import configure_logging
from foldwise.server.settings import Settings
from foldwise.server.storage import places

_OPEN_FILES = 10_240  # A full queue holds more connections and bodies than the usual 1,024.
_log = logging.getLogger(__name__)


def run_server(app: ASGIApp, settings: Settings, host: str, port: int) -> None:
    configure_logging(settings.log_level)
    places.database(settings).make_room_to_start()
    _find_temporary_folder(settings)
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    config = uvicorn.Config(
        app,
        host=host,
        port=port,
        http=BoundedProtocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # Past a gateway's usual minute, so that it is the one to close.
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )

    _Server(config).run([config.bind_socket()])  # A port in use is found before warming up.


def _find_temporary_folder(settings: Settings) -> None:
    """Workers start through a socket there. On a read-only root, the data folder stands in."""
    with suppress(FileNotFoundError):
        tempfile.gettempdir()
        return
    os.environ["TMPDIR"] = str(settings.data_dir.absolute())
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.gettempdir()
    except OSError:
        sys.exit("No folder can be written. Set FOLDWISE_DATA_DIR or TMPDIR to one that can.")


class _Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        _log.info("warming up; the first start after installing compiles the solvers")
        await super().startup(sockets)
        gc.freeze()  # A full collection of all that start-up made would stall every request.
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        _log.info("listening", extra={"fields": {"url": url}})

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _log.info("stopping")
        await super().shutdown(sockets)
        _log.info("stopped")

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike Uvicorn's, lets the process end with status 0, and tidy up as it does."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True
