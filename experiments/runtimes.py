"""Ray against inline, the evaluator's share, and memory: `python experiments/runtimes.py`."""

import json
import subprocess
import sys
import tempfile
import time
from typing import Any

import psutil
from processes import memory_of

# A quarter of `make train`, with ratings as far apart as in the whole of it.
SHORTENED = ["budget.minutes=2.5", "rating.count=2"]


def train(*overrides: str) -> dict[str, Any]:
    """Run `uttt-zero train`. Returns its status, with its peak memory."""
    command = [sys.executable, "-m", "uttt_zero", "train", "device=cpu", "format=json", *overrides]
    process, peak = psutil.Popen(command, stdout=subprocess.PIPE), 0
    while process.poll() is None:
        peak = max(peak, memory_of([process, *process.children(recursive=True)]))
        time.sleep(5)
    if process.returncode:
        sys.exit(process.returncode)
    return {**json.loads(process.communicate()[0]), "peak_gb": peak / 1e9}


def main() -> None:
    speeds = {"inline": 0.0, "ray": 0.0}
    for runtime in speeds:
        with tempfile.TemporaryDirectory() as folder:
            status = train(f"runtime={runtime}", *SHORTENED, f"run.dir={folder}")
        speed = status["games"] / status["seconds"]
        speeds[runtime] = speed
        print(
            f"{runtime:6} {speed:4.0f} games/s, evaluator {status['time']['evaluator']:.1%} "
            f"of CPU time, peak memory {status['peak_gb']:.2f} GB"
        )
    print(f"ray / inline: {speeds['ray'] / speeds['inline']:.2f}")


if __name__ == "__main__":
    main()
