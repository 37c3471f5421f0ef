"""A stock Firefox, headless and with no DNS, driven over its own Marionette protocol.

Playwright needs a Firefox of its own or a newer one, and Debian has no geckodriver for Selenium.
"""

import json
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

from uttt_zero.export.server import LOOPBACK

HOW_TO_GET_ONE = "no Firefox: apt install firefox-esr, or set FIREFOX to its path"
PATIENCE = 60  # seconds
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
}


def find_firefox():
    named = os.environ.get("FIREFOX")
    return next(filter(None, map(shutil.which, [named] if named else ["firefox-esr"])), None)


class Browser:
    """What a test does, in terms of the WebDriver commands that a subclass can `send`."""

    def find(self, selector):
        """Waits until there is one."""
        (element,) = self.send("FindElement", using="css selector", value=selector).values()
        return element

    def click(self, selector):
        self.send("ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self.find(selector), text=text)

    def text(self, selector):
        return self.send("GetElementText", id=self.find(selector))

    def evaluate(self, expression):
        script = "return eval(arguments[0])"
        return self.send("ExecuteScript", script=script, args=[expression])


class Firefox(Browser):
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # its greeting
        self.send("NewSession", timeouts={"implicit": 1000 * PATIENCE})

    def send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error["message"]
        return result and result.get("value")

    def _receive(self):
        length = b""
        while (digit := self._stream.read(1)).isdigit():
            length += digit
        return json.loads(self._stream.read(int(length)))


@contextmanager
def firefox(profile):
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [find_firefox(), "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            address = (LOOPBACK, _port_of(process, profile / "MarionetteActivePort"))
            with (
                socket.create_connection(address, 2 * PATIENCE) as line,
                line.makefile("rwb") as io,
            ):
                yield Firefox(io)
        finally:
            process.terminate()


def _port_of(process, note):
    deadline = time.monotonic() + PATIENCE
    while not (note.exists() and note.read_text()):
        assert process.poll() is None, "Firefox ended as it started"
        assert time.monotonic() < deadline, "Firefox did not start"
        time.sleep(0.1)
    return int(note.read_text())
