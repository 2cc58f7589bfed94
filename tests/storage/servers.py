"""moto's S3 and a file server, each with faults to order."""

import base64
import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class S3:
    def __init__(self):
        from moto.moto_server.werkzeug_app import create_backend_app
        from moto.s3.models import s3_backends
        from werkzeug.serving import make_server

        self._app, self._backend = create_backend_app("s3"), s3_backends["123456789012"]["aws"]
        self._server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._lock = threading.Lock()
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def start_test(self, bucket):
        self._backend.create_bucket(bucket, "us-east-1")
        self.bucket, self.root = bucket, f"s3://{bucket}"
        self.requests = []
        self.refuses = lambda method, path: False

    def stop(self):
        self._server.shutdown()

    def put(self, key, content):
        self._backend.put_object(self.bucket, key, content)

    def upload(self, folder, prefix):
        for file in folder.rglob("*"):
            if file.is_file():
                self.put(f"{prefix}/{file.relative_to(folder).as_posix()}", file.read_bytes())

    def contents(self):
        return {key: value.value for key, value in self._backend.get_bucket(self.bucket).keys.items()}

    def _answer(self, environ, start):
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        self.requests.append((method, path, environ["QUERY_STRING"], environ.get("HTTP_AUTHORIZATION", "")))
        if self.refuses(method, path):
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start("403 Forbidden", [])
            return [b"<Error><Code>AccessDenied</Code></Error>"]
        with self._lock:  # moto's store is not made for threads
            return self._app(environ, start)


class FaultyFiles(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), FileHandler)
        self.folder, self.host = folder, f"127.0.0.1:{self.server_port}"
        self.root = f"http://{self.host}"
        self.has_ranges = self.has_lengths = True
        self.gzips = None
        """Or "if allowed", or "always". A range then counts compressed bytes."""
        self.faults = iter(())
        """One for each request: a status, "cut", "reset", or None."""
        self.password = self.query = None
        self.sent = 0

    def handle_error(self, request, address):
        """A client may hang up once it has what it wants."""


class FileHandler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, fault = self.server, next(self.server.faults, None)
        name, _, query = self.path.partition("?")
        file = server.folder / unquote(name).lstrip("/")
        login = base64.b64decode(self.headers.get("Authorization", "").partition("Basic ")[2]).decode()
        if fault == "reset":
            return
        if server.password not in (None, login) or server.query not in (None, query):
            fault = 403
        if isinstance(fault, int) or not file.is_file():
            self.send_error(fault if isinstance(fault, int) else 404)
            return
        body = file.read_bytes()
        may_gzip = "gzip" in self.headers.get("Accept-Encoding", "")
        if is_gzipped := server.gzips == "always" or (server.gzips and may_gzip):
            body = gzip.compress(body, 1, mtime=0)
        if server.has_ranges and (part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {part[1]}-{part[2]}/{len(body)}")
            body = body[int(part[1]) : int(part[2]) + 1]
        else:
            self.send_response(200)
        if is_gzipped:
            self.send_header("Content-Encoding", "gzip")
        if server.has_lengths:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            server.sent += len(body)
            self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    do_HEAD = do_GET
