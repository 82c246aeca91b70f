"""Serves the page, with the routes of either `play` or `replay`."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from types import FrameType

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from dominoes_agents.web.guard import Guard
from dominoes_env import DominoesError
from dominoes_env.errors import whole_number

LOOPBACK = "127.0.0.1"


@dataclass(kw_only=True)
class ServerOptions:
    host: str = LOOPBACK
    """The address on which the web server listens. There is no login, so anyone who can reach this
    address can use the page."""
    port: int = 8066
    """The port of the web server. With 0, any free port is used."""
    no_browser: bool = False
    """Print the page's address without opening a browser."""


SERVER_OPTIONS = tuple(option.name for option in fields(ServerOptions))


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # A thread in which an agent thinks cannot be stopped, and the server has nothing to save.
        last_resort = threading.Timer(1, os._exit, [128 + sig])
        last_resort.daemon = True
        last_resort.start()
        super().handle_exit(sig, frame)


def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return JSONResponse({"error": error.detail}, error.status_code)


def make_app(routes: Sequence[Route], host: str = LOOPBACK) -> Starlette:
    """Make the application: the routes and the page's files, behind the `Guard`."""
    page = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return Starlette(
        routes=[*routes, Mount("/", page)],
        middleware=[Middleware(Guard, host=host)],
        exception_handlers={HTTPException: _refuse},
    )


def _listen(host: str, port: int) -> socket.socket:
    if not host:
        raise DominoesError("--host is empty; give 0.0.0.0 to listen on every address")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise DominoesError(
            f"cannot listen on {host!r}, port {port}: {error}; choose another --host or --port"
        ) from None
    # Connections inherit this. Without it, each request on an open one waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _page_address(host: str, port: int) -> str:
    reachable = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    if ":" in reachable:
        reachable = f"[{reachable}]"
    return f"http://{reachable}:{port}/"


def serve(routes: Sequence[Route], options: ServerOptions) -> None:
    """Serve the page until the process is interrupted."""
    host = options.host
    listener = _listen(host, whole_number("--port", options.port, 0, 65_535))
    address = _page_address(host, listener.getsockname()[1])
    print(f"The table is at {address} (Ctrl+C stops it)", flush=True)
    if sys.stdout.isatty() and not options.no_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    # With a config of its own, uvicorn would close every logging handler of the process.
    config = uvicorn.Config(
        make_app(routes, host), log_config=None, log_level="warning", lifespan="off", ws="none"
    )
    with listener:
        _Server(config).run([listener])
