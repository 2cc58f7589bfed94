"""Serves a review to browsers on this machine."""

from __future__ import annotations

import json
import re
import secrets
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qs

import msgspec

from seensaid.base.errors import InputError
from seensaid.data import ImageFault
from seensaid.reviewing.duplicates import COPIES_SHOWN
from seensaid.reviewing.rendering import PAGE_SIZE
from seensaid.reviewing.saving import Change
from seensaid.reviewing.session import Query, Session

DEFAULT_PORT = 8733
MAX_REQUEST_BYTES = 256 * 2**20

_ADDRESS = "127.0.0.1"
# Any port is allowed, since an SSH tunnel may change it. The name is what defeats DNS rebinding.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)
_IMAGE_PATH = re.compile(r"/images/([0-9]{1,15})")
_Pictures = Annotated[list[tuple[int, bool]], msgspec.Meta(max_length=COPIES_SHOWN * PAGE_SIZE)]
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Review:
    """A review that is being served at `url`, until `close` is called or the program ends."""

    def __init__(self, session: Session, port: int | None) -> None:
        token = secrets.token_hex(24)
        self._server = _listen(partial(_Handler, session, token), port)
        self.url = f"http://{_ADDRESS}:{self._server.server_address[1]}/?token={token}"
        """Other accounts on this machine can reach the port, so every request needs its token."""
        self.decisions: Path = session.saved.path
        """The file that the decisions are saved in."""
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


def _listen(handler: Callable[..., _Handler], port: int | None) -> _Server:
    try:
        return _Server((_ADDRESS, DEFAULT_PORT if port is None else port), handler)
    except OSError as error:
        if port is None:
            return _listen(handler, 0)
        raise InputError(f"Port {port} cannot be used: {error.strerror}. Choose another --port.") from error


class _Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    media_type: str


def _refusal(status: HTTPStatus, message: str) -> _Reply:
    return _Reply(status, message.encode(errors="replace"), "text/plain; charset=utf-8")


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def __init__(self, session: Session, token: str, *arguments: Any) -> None:
        self._session, self._token = session, token
        with suppress(ConnectionError):  # a browser drops its requests when the page is left
            super().__init__(*arguments)

    def do_GET(self) -> None:
        try:
            path, _, query = self.path.partition("?")
            answer = self._get if self.command == "GET" else self._post
            reply = self._foreign() or self._without_token(query) or answer(path)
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

    def _without_token(self, query: str) -> _Reply | None:
        [given, *_] = parse_qs(query).get("token", [""])
        if secrets.compare_digest(given.encode(errors="replace"), self._token.encode()):
            return None
        return _refusal(
            HTTPStatus.FORBIDDEN,
            "Open the address that seensaid review printed last: each run has a new token.",
        )

    def _get(self, path: str) -> _Reply:
        if path == "/":
            return _Reply(HTTPStatus.OK, self._session.page, "text/html; charset=utf-8")
        if found := _IMAGE_PATH.fullmatch(path):
            return _Reply(HTTPStatus.OK, *self._session.image(int(found[1])))
        return _refusal(HTTPStatus.NOT_FOUND, "No such page.")

    def _post(self, path: str) -> _Reply:
        length = self.headers.get("Content-Length", "")
        if self.headers.get_content_type() != "application/json":
            return _refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send JSON.")
        if not re.fullmatch("[0-9]{1,12}", length) or int(length) > MAX_REQUEST_BYTES:
            return _refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send at most {MAX_REQUEST_BYTES:,} bytes.")
        answer = self._answer(path.removeprefix("/api/"), self.rfile.read(int(length)))
        return _Reply(HTTPStatus.OK, json.dumps(answer).encode(), "application/json")

    def _answer(self, name: str, body: bytes) -> object:
        session, read = self._session, partial(msgspec.json.decode, body)
        match name:
            case "pairs":
                return session.find(read(type=Query))
            case "all-pairs":
                return session.find_all(read(type=Query))
            case "groups":
                return list(session.index.groups().values())
            case "thumbnails":
                return session.thumbnails(read(type=_Pictures))
            case "assessments":
                return session.index.assessments(session.index.with_ids(read(type=list[str])))
            case "state":
                return list(session.saved.values())
            case "save":
                return session.saved.change(read(type=list[Change]))
        raise InputError(f"Unknown request {name!r}.")
