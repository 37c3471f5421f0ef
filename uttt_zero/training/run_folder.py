"""A run's folder on disk. `docs/formats.md` describes every file in it."""

import json
import platform
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from uttt_zero import __version__
from uttt_zero.errors import InputError
from uttt_zero.files import CHAMPION_FILE, PACKAGE, SUFFIX, check_version, write_atomically

VERSION = 1
DEFAULT_PARENT = Path("runs")
_LIBRARIES = ("torch", "numpy", "numba", "ray", "hydra-core")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.config = path / "config.yaml"
        self.status = path / "status.json"
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.champion = path / CHAMPION_FILE

    @classmethod
    def unused(cls) -> "RunFolder":
        """A folder under `runs/`, named by the time."""
        name = datetime.now().strftime("%Y%m%d-%H%M%S")
        taken = len(list(DEFAULT_PARENT.glob(f"{name}*")))
        return cls(DEFAULT_PARENT / (f"{name}-{taken}" if taken else name))

    @classmethod
    def newest(cls) -> "RunFolder":
        manifests = list(DEFAULT_PARENT.glob("**/run.json"))
        if not manifests:
            raise InputError(f"there is no run under {DEFAULT_PARENT}/: name one with run.dir=")
        return cls(max(manifests, key=lambda path: path.stat().st_mtime).parent)

    def checkpoint(self, step: int) -> Path:
        return self.path / "checkpoints" / f"step-{step:08d}{SUFFIX}"

    def games(self, first_game: int) -> Path:
        return self.path / "games" / f"games-{first_game:010d}{SUFFIX}"

    def refuse_if_used(self) -> None:
        if self.path.exists() and not (self.path.is_dir() and not any(self.path.iterdir())):
            holds = "already holds a run" if self.manifest.exists() else "is not an empty folder"
            raise InputError(f"run.dir={self.path} {holds}: name a new one")

    def create(self, config_yaml: str, plan: dict[str, Any]) -> None:
        self.refuse_if_used()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            # Of two runs that start on one folder together, this stops the second.
            self.checkpoint(0).parent.mkdir()
            self.games(0).parent.mkdir()
        except OSError as error:
            raise InputError(f"run.dir={self.path} cannot be made: {error.strerror}") from None
        write_atomically(self.config, config_yaml.encode())
        manifest = {
            "version": VERSION,
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "command": sys.argv[1:],
            **code_origin(),
            "python": platform.python_version(),
            "platform": platform.platform(),
            "libraries": {name: version(name) for name in _LIBRARIES},
            "plan": plan,
        }
        _write_json(self.manifest, manifest)

    def write_status(self, status: dict[str, Any]) -> None:
        _write_json(self.status, {"version": VERSION, **status})

    def read_status(self) -> dict[str, Any]:
        if not self.status.is_file():
            raise InputError(f"run.dir={self.path} is not a run: it has no {self.status.name}")
        try:
            status = dict(json.loads(self.status.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.status} is damaged ({error})") from None
        check_version(self.status, status.pop("version", None), VERSION)
        return status

    def append_metrics(self, line: dict[str, Any]) -> None:
        with self.metrics.open("ab", buffering=0) as file:  # one write, so no line is torn
            file.write(json.dumps(line).encode() + b"\n")


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=2).encode() + b"\n")


def code_origin() -> dict[str, str | None]:
    """The release, and the commit where the code came from a clone or a git URL."""
    return {"uttt_zero": __version__, "commit": _commit()}


def _commit() -> str | None:
    if (PACKAGE.parent / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        described = subprocess.run(command, cwd=PACKAGE, capture_output=True, text=True)
        return described.stdout.strip() or None
    for record in PACKAGE.parent.glob("uttt_zero-*.dist-info/direct_url.json"):
        return json.loads(record.read_text()).get("vcs_info", {}).get("commit_id")
    return None
