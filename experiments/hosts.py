"""Several hosts on one machine: network namespaces on a bridge, from which no route leads out."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from platformdirs import user_cache_path
from processes import wait_for

ISOLATED = ("unshare", "--map-root-user", "--net", "--mount")
_CACHES = str(user_cache_path())  # so that no host compiles the kernels again
_BRIDGE = "ip link set lo up && ip link add name hub type bridge && ip link set hub up"


def why_no_namespaces() -> str | None:
    script = f"{_BRIDGE} && ip link add name one type veth && nsenter -V && unshare -nm true"
    try:
        tried = subprocess.run([*ISOLATED, "sh", "-c", script], capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return tried.stderr.strip() if tried.returncode else None


def isolate(command: Sequence[str] = ISOLATED) -> None:
    """Start this script again in a network of its own, unless it is in one."""
    if os.environ.get("ISOLATED_FROM", _network("self")) == _network("self"):
        os.environ["ISOLATED_FROM"] = _network("self")
        os.execvp(command[0], [*command, sys.executable, *sys.argv])
    _shell(_BRIDGE)


class Host:
    """A host has its own network stack and home folder, and cannot see what is in `hidden`."""

    def __init__(self, number: int, scratch: Path, hidden: Path | None = None) -> None:
        self.address, self._link = f"10.9.0.{number}", f"link{number}"
        self.home = scratch / f"home{number}"
        self.home.mkdir()
        self._holder = subprocess.Popen(["unshare", "-nm", "cat"], stdin=subprocess.PIPE)
        wait_for(lambda: psutil.Process(self._holder.pid).name() == "cat")
        self._enter = ["nsenter", f"--target={self._holder.pid}", "-n", "-m", f"--wd={self.home}"]
        _shell(f"ip link add name {self._link} type veth peer name eth0 netns {self._holder.pid}")
        _shell(f"ip link set {self._link} master hub up")
        script = (
            f"ip address add {self.address}/24 dev eth0; ip link set eth0 up; ip link set lo up"
        )
        script += '; mount -t tmpfs none "$0"' * bool(hidden)
        subprocess.run([*self._enter, "sh", "-ec", script, str(hidden)], check=True)

    def start(self, *words: str, log: str, **variables: str) -> psutil.Popen:
        """Start `uttt-zero`. Its output replaces the file `log`, in the host's home."""
        environment = os.environ | {"HOME": str(self.home), "XDG_CACHE_HOME": _CACHES} | variables
        with (self.home / log).open("w") as file:
            command = [*self._enter, sys.executable, "-m", "uttt_zero", *words]
            return psutil.Popen(command, stdout=file, stderr=file, env=environment)

    def read(self, name: str) -> str:
        return (self.home / name).read_text()

    def set_link(self, state: str) -> None:
        _shell(f"ip link set {self._link} {state}")

    def processes(self) -> list[psutil.Process]:
        own, others = _network(self._holder.pid), psutil.process_iter()
        return [one for one in others if one.pid != self._holder.pid and _network(one.pid) == own]

    def kill(self) -> None:
        """End every process at once, as a power cut would."""
        while processes := self.processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def output_of(self, *command: str) -> str:
        return subprocess.check_output([*self._enter, *command], text=True)


def _network(process: Any) -> str:
    with suppress(OSError):  # it has ended, or is another user's
        return str(Path(f"/proc/{process}/ns/net").readlink())
    return ""


def _shell(script: str) -> None:
    subprocess.run(["sh", "-ec", script], check=True)
