"""A headless Chromium that reaches only this machine, and a folder served to it."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from uttt_zero.export.server import LOOPBACK, open_server

HOW_TO_GET_ONE = "no browser: install Chromium (apt install chromium), or set CHROMIUM to its path"
FLAGS = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}", "--disable-gpu"]


def find_chromium(*preferred: str) -> str | None:
    named = os.environ.get("CHROMIUM")
    names = [named] if named else [*preferred, "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := find_chromium("chromium-headless-shell")):  # the same engine, but lighter
        raise SystemExit(HOW_TO_GET_ONE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    """Gives the folder's address."""
    with open_server(folder, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()
