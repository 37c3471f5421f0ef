"""Time the first answer and the first game with no kernels cached: `cold_start.py [CHECKOUT]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from processes import wait_for

COMMAND = [sys.executable, "-P", "-m", "uttt_zero"]


def analyze(name: str) -> None:
    subprocess.run([*COMMAND, "analyze"], capture_output=True, check=True)


def train(name: str) -> subprocess.Popen[bytes]:
    """Start the default run, and return once it has counted a game."""
    status, words = Path(name, "status.json"), [f"run.dir={name}", "run.report_seconds=0.1"]
    quiet = subprocess.DEVNULL
    run = subprocess.Popen([*COMMAND, "train", *words], stdout=quiet, stderr=quiet)
    wait_for(lambda: status.exists() and json.loads(status.read_bytes())["games"])
    return run


def main(checkout: str = str(Path(__file__).parents[1])) -> None:
    os.environ["PYTHONPATH"] = str(Path(checkout).absolute())
    for command in (analyze, train):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            os.environ["NUMBA_CACHE_DIR"] = scratch
            for name in ("cold", "warm"):
                began, run = time.monotonic(), command(name)
                print(f"{command.__name__}, {name}: {time.monotonic() - began:.1f} s")
                if run:
                    run.terminate()
                    run.wait()


if __name__ == "__main__":
    main(*sys.argv[1:2])
