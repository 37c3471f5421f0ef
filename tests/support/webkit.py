"""WebKitGTK on a virtual display, driven by its own WebDriver, with `marionette`'s interface.

Playwright needs a WebKit of its own, which no package registry has.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection

from marionette import PATIENCE, Browser

from uttt_zero.export.server import LOOPBACK

HOW_TO_GET_ONE = "no WebKit: apt install webkit2gtk-driver xvfb xauth"
ROUTES = {
    "Navigate": "POST url",
    "Refresh": "POST refresh",
    "FindElement": "POST element",
    "ElementClick": "POST element/{id}/click",
    "ElementClear": "POST element/{id}/clear",
    "ElementSendKeys": "POST element/{id}/value",
    "GetElementText": "GET element/{id}/text",
    "ExecuteScript": "POST execute/sync",
}


def find_webkit():
    return shutil.which("xvfb-run") and shutil.which("WebKitWebDriver")


class WebKit(Browser):
    def __init__(self, port):
        self._port = port
        wanted = {"alwaysMatch": {"timeouts": {"implicit": 1000 * PATIENCE}}}
        self._session = self._request("POST", "/session", {"capabilities": wanted})["sessionId"]

    def send(self, command, **parameters):
        method, path = ROUTES[command].format(**parameters).split()
        return self._request(method, f"/session/{self._session}/{path}", parameters)

    def _request(self, method, path, content):
        with closing(HTTPConnection(LOOPBACK, self._port, timeout=2 * PATIENCE)) as line:
            line.request(method, path, json.dumps(content) if method == "POST" else None)
            value = json.load(response := line.getresponse())["value"]
        assert response.status == 200, value
        return value


@contextmanager
def webkit(home):
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    command = ["xvfb-run", "--auto-servernum", "WebKitWebDriver", "--host=local", f"--port={port}"]
    environment = os.environ | {"HOME": str(home), "WEBKIT_DISABLE_COMPOSITING_MODE": "1"}
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            while not _is_listening(port):
                assert process.poll() is None, "WebKit's driver ended as it started"
                assert time.monotonic() < deadline, "WebKit's driver did not start"
                time.sleep(0.1)
            yield WebKit(port)
        finally:
            os.killpg(process.pid, signal.SIGTERM)


def _is_listening(port):
    with socket.socket() as line:
        return line.connect_ex((LOOPBACK, port)) == 0
