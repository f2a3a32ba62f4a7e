"""Serves the page to this computer alone, and only to a browser that has the link."""

import secrets
import socket
import threading
from pathlib import Path
from typing import Any, Self

import msgspec
from flask import Blueprint, Flask, Response, abort, request, send_from_directory
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from sclerobench.core.errors import BenchError, InputError
from sclerobench.datasets.readings import MOST_BYTES, Marking
from sclerobench.review.desk import ConflictError, Desk

_LOOPBACK = "127.0.0.1"
_PORTS = range(20_000, 30_000)
_PAGE = Path(__file__).with_name("page")
# Windows may have other types registered, and a browser refuses a module of the wrong one.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Edit(msgspec.Struct):
    marking: Marking
    revision: int


class _Quiet(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """A log of requests would fill the terminal, and hold the token."""


class ReadingPage:
    """A page that is being served. Open `link` in a browser, and `close` it when you are done."""

    def __init__(self, desk: Desk, port: int | None = None) -> None:
        self._desk, token = desk, secrets.token_urlsafe(24)
        # A browser keeps an unsaved edit under the port, so the same reader gets the same one.
        usual = _PORTS[int(desk.id, 16) % len(_PORTS)]
        with _listening([usual, 0] if port is None else [port]) as listener:
            port = listener.getsockname()[1]
            app = _app(desk, token, {f"{_LOOPBACK}:{port}", f"localhost:{port}"})
            self._server = make_server(
                _LOOPBACK, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
        self.link = f"http://{_LOOPBACK}:{port}/{token}/"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Until the page is closed, or Ctrl+C is pressed."""
        while self._thread.is_alive():
            self._thread.join(0.5)  # On Windows, an endless wait would not see Ctrl+C.

    def close(self) -> str | None:
        """Stop serving, and write the tables if there are new readings. Returns where they are."""
        self._server.shutdown()
        self._thread.join()
        return self._desk.archive.write_tables(only_if_behind=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"The reading page is at {self.link}"


def _listening(ports: list[int]) -> socket.socket:
    for port in ports:
        try:
            return socket.create_server((_LOOPBACK, port))
        except (OSError, OverflowError) as error:
            cause = error
    raise InputError(f"The port {port} cannot be used ({cause}). Give another with --port.")


def _app(desk: Desk, token: str, hosts: set[str]) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MOST_BYTES // 2
    app.register_blueprint(_routes(desk), url_prefix="/<token>")

    @app.url_value_preprocessor
    def without_token(_: str | None, values: dict[str, Any] | None) -> None:
        (values or {}).pop("token", None)

    @app.before_request
    def admit() -> None:
        # The host stops a web site that points its own name at this computer.
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in hosts or origin not in (None, f"http://{host}"):
            abort(403, "This page answers only on the computer that runs it.")
        if not secrets.compare_digest(request.path.split("/")[1].encode(), token.encode()):
            abort(403, "Open the link that `bench review` printed. It is new at every start.")
        if (key := (request.view_args or {}).get("key")) and key not in desk.images:
            abort(404, "This folder has no such image.")

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    app.register_error_handler(Exception, _explained)
    return app


def _routes(desk: Desk) -> Blueprint:
    routes = Blueprint("review", __name__)

    @routes.get("/")
    @routes.get("/<name>")
    def page(name: str = "index.html") -> Response:
        return send_from_directory(_PAGE, name, mimetype=_TYPES.get(Path(name).suffix))

    @routes.get("/queue")
    def queue() -> Response:
        return _json(desk.queue())

    @routes.get("/images/<key>")
    def image(key: str) -> Response:
        return _json(desk.open(key))

    @routes.get("/images/<key>/photograph")
    def photograph(key: str) -> Response:
        content, media_type = desk.archive.for_browser(desk.images[key])
        return Response(content, mimetype=media_type)

    @routes.post("/images/<key>/marks")
    def marks(key: str) -> Response:
        return _json(desk.marks_along(key, msgspec.json.decode(request.get_data(), type=Marking)))

    @routes.put("/images/<key>")
    def save(key: str) -> Response:
        edit = msgspec.json.decode(request.get_data(), type=_Edit)
        return _json({"revision": desk.save(key, edit.marking, edit.revision)})

    @routes.post("/tables")
    def tables() -> Response:
        return _json({"message": desk.archive.write_tables()})

    return routes


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, mimetype="application/json")


def _explained(error: Exception) -> Response:
    """As plain text, so that a name in the message stays text."""
    status, message = 500, f"Unexpected {type(error).__name__}: {error}"
    if isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    elif isinstance(error, BenchError | msgspec.DecodeError):
        status, message = 409 if isinstance(error, ConflictError) else 400, str(error)
    elif isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return Response(message, status, mimetype="text/plain")
