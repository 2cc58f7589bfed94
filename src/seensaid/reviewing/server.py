"""Serves a review to browsers on this machine."""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Annotated, Any, NamedTuple

import msgspec

from seensaid.base.errors import InputError
from seensaid.data import ImageFault
from seensaid.reviewing.rendering import PAGE_SIZE
from seensaid.reviewing.session import Query, Session

DEFAULT_PORT = 8733
MAX_REQUEST_BYTES = 256 * 2**20

_ADDRESS = "127.0.0.1"
# Any port is allowed, since an SSH tunnel may change it. The name is what defeats DNS rebinding.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_IMAGE_PATH = re.compile(r"/images/([0-9]{1,15})")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Review:
    """A review that is being served at `url`, until `close` is called or the program ends."""

    def __init__(self, session: Session, port: int | None) -> None:
        self._server = _listen(session, port)
        self.url = f"http://{_ADDRESS}:{self._server.server_address[1]}/"
        self.decisions: Path = session.decisions.path
        """The file that holds the decisions. It appears with the first one."""
        self._thread = Thread(target=self._server.serve_forever, args=(0.1,), daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl-C is pressed, then close."""
        with self, suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # on Windows, Ctrl-C does not interrupt an endless join

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Review:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Review at {self.url}>"


class _Server(ThreadingTCPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share a port
    daemon_threads = True
    request_queue_size = 64


def _listen(session: Session, port: int | None) -> _Server:
    try:
        return _Server((_ADDRESS, DEFAULT_PORT if port is None else port), partial(_Handler, session))
    except OSError as error:
        if port is None:
            return _listen(session, 0)
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another --port.") from error


class _Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    media_type: str


def _refusal(status: HTTPStatus, message: str) -> _Reply:
    return _Reply(status, message.encode(errors="replace"), "text/plain; charset=utf-8")


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def __init__(self, session: Session, *arguments: Any) -> None:
        self._session = session
        with suppress(ConnectionError):  # a browser drops its requests when the page is left
            super().__init__(*arguments)

    def do_GET(self) -> None:
        try:
            reply = self._foreign() or (self._get() if self.command == "GET" else self._post())
        except (InputError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            reply = _refusal(HTTPStatus.BAD_REQUEST, str(error))
        except ImageFault as fault:
            reply = _refusal(HTTPStatus.NOT_FOUND, str(fault))
        except OSError as error:
            reply = _refusal(HTTPStatus.INTERNAL_SERVER_ERROR, f"{error}.")
        self.send_response(reply.status)
        for name, value in {**_HEADERS, "Content-Type": reply.media_type}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        self.wfile.write(reply.body)

    do_POST = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each key press would bury the address."""

    def _foreign(self) -> _Reply | None:
        """Refuses what a page of another site could make the browser send."""
        host = self.headers.get("Host", "")
        if _OWN_HOST.fullmatch(host) and self.headers.get("Origin", f"http://{host}") == f"http://{host}":
            return None
        return _refusal(HTTPStatus.FORBIDDEN, "Only the review's own page may ask. Open the printed address.")

    def _get(self) -> _Reply:
        path = self.path.partition("?")[0]
        if path == "/":
            return _Reply(HTTPStatus.OK, self._session.page, "text/html; charset=utf-8")
        if found := _IMAGE_PATH.fullmatch(path):
            return _Reply(HTTPStatus.OK, *self._session.image(int(found[1])))
        return _refusal(HTTPStatus.NOT_FOUND, "No such page.")

    def _post(self) -> _Reply:
        length = self.headers.get("Content-Length", "")
        if self.headers.get_content_type() != "application/json":
            return _refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON.")
        if not re.fullmatch("[0-9]{1,12}", length) or int(length) > MAX_REQUEST_BYTES:
            return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {MAX_REQUEST_BYTES:,} bytes.")
        body = self.rfile.read(int(length))
        prefix, _, name = self.path.rpartition("/")
        # A page left open must not write its decisions into the next review on this port.
        if prefix != f"/api/{self._session.fingerprint}":
            return _refusal(HTTPStatus.NOT_FOUND, "The server now shows another dataset.")
        return _Reply(HTTPStatus.OK, json.dumps(self._answer(name, body)).encode(), "application/json")

    def _answer(self, name: str, body: bytes) -> object:
        session, read = self._session, partial(msgspec.json.decode, body)
        match name:
            case "pairs":
                return session.find(read(type=Query))
            case "thumbnails":
                return session.thumbnails(
                    read(type=Annotated[list[int], msgspec.Meta(max_length=2 * PAGE_SIZE)])
                )
            case "fates":
                return list(session.index.fates(read(type=list[str])).items())
            case "decisions":
                return list(session.decisions.entries().values())
            case "save":
                session.save(read(type=list[tuple[str, dict[str, Any] | None]]))
                return None
        raise InputError(f"Unknown request {name!r}.")
