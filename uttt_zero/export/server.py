"""Serve a folder's files to this machine alone."""

import re
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from uttt_zero.base.errors import InputError

LOOPBACK = "127.0.0.1"
# Any port is accepted, since it may be forwarded. Any other host name would be a web page's own,
# pointed at this machine (DNS rebinding).
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)


class _Handler(SimpleHTTPRequestHandler):
    # A browser refuses a module of the wrong type, and a system's own table may lack these.
    extensions_map = {  # noqa: RUF012
        ".js": "text/javascript",
        ".mjs": "text/javascript",
        ".webmanifest": "application/manifest+json",
    }
    timeout = 60  # seconds of silence, after which a connection gives its thread back

    def handle(self) -> None:
        with suppress(ConnectionError):  # the page was closed or reloaded in mid-download
            super().handle()

    def send_head(self) -> Any:
        if not _OUR_HOST.fullmatch(self.headers.get("Host", LOOPBACK)):
            self.send_error(HTTPStatus.FORBIDDEN, f"This server answers only to {LOOPBACK}")
            return None
        try:
            return super().send_head()
        except ValueError:  # such as a NUL, or half a character
            self.send_error(HTTPStatus.BAD_REQUEST, "The address cannot be read")
            return None

    def list_directory(self, path: Any) -> None:
        self.send_error(HTTPStatus.NOT_FOUND)

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")  # the next net here has the same address
        super().end_headers()

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def open_server(folder: Path, port: int) -> ThreadingHTTPServer:
    """Return a server for a folder on the loopback address. Port 0 takes any free port.

    Every file is served, so the folder must be one that we filled.
    """
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(_Handler, directory=str(folder)))
    except OSError as error:
        raise InputError(f"port={port}: {error.strerror} (port=0 takes any free one)") from None
