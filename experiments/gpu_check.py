"""Does this GPU work, and what limits a run on it? `python experiments/gpu_check.py [DEVICE]`.

DEVICE is cuda, mps, or cpu for a rehearsal. The report goes to standard output.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any

import torch

from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.base.settings import Device
from uttt_zero.inference.devices import resolve_device
from uttt_zero.inference.processors import processor_of
from uttt_zero.training.store.run_folder import RunFolder

COMMAND = [sys.executable, "-m", "uttt_zero"]
MARKERS: dict[Device, str] = {"cuda": "cuda", "mps": "mps", "cpu": "stand_in"}
BENCH = ["model=large", "search.simulations=64", "seconds=1"]  # as in experiment=gpu
RUN = ["experiment=gpu", "budget.minutes=1", "rating.count=1", "rating.games=128"]
FULL = 0.85  # of the time: a part that is this busy holds the others up
BATCHES: dict[Device, tuple[int, int]] = {
    "cuda": (1024, 4096),
    "mps": (1024, 4096),
    "cpu": (32, 128),
}
CLEAR_GAIN = 1.15
ROOT = Path(__file__).parents[1]


def pytest_command(device: Device) -> list[str]:
    """Name only the files with GPU tests, which need no package but pytest."""
    uses_gpus = re.compile(r"GPUS\b|mark\.(cuda|stand_in)")
    files = (one for one in ROOT.glob("tests/**/test_*.py") if uses_gpus.search(one.read_text()))
    return [sys.executable, "-m", "pytest", "-q", "-m", MARKERS[device], *sorted(map(str, files))]


def run_tests(device: Device) -> list[str]:
    subprocess.run(pytest_command(device), cwd=ROOT, stdout=sys.stderr, check=True)
    return ["passed"]


def run_bench(device: Device) -> list[str]:
    """Time the net and self-play at two batch sizes, which tells what limits self-play."""
    lines, nets, selfplays = [], [], []
    for batch in BATCHES[device]:
        words = [*BENCH, f"device={device}", f"selfplay.games={batch}", "format=json"]
        results = json.loads(subprocess.check_output([*COMMAND, "bench", *words]))["results"]
        rows = [row for row in results if f" on {device}" in row["name"]]
        lines += [f"selfplay.games={batch}"]
        lines += [f"  {r['name']}: {r['per_second']:,.0f} {r['unit']} a second" for r in rows]
        nets += [row["per_second"] for row in rows if row["name"].startswith("net:")]
        selfplays += [row["per_second"] for row in rows if row["name"].startswith("self-play")]
    return [*lines, f"self-play is limited by {limit_of_selfplay(max(nets), *selfplays)}"]


def limit_of_selfplay(net: float, small: float, large: float) -> str:
    """Judge by the speed of the net alone, and those of self-play in small and large batches."""
    if large >= CLEAR_GAIN * small:
        return "the fixed cost of each batch: raise selfplay.games"
    if large >= FULL * net:
        return "the device's arithmetic: take a smaller model"
    return "the CPU's trees: add cores, or take a larger model"


def run_training(device: Device) -> list[str]:
    with tempfile.TemporaryDirectory() as path:
        command = [*COMMAND, "train", *RUN, f"device={device}", f"run.dir={path}"]
        subprocess.run(command, stdout=sys.stderr, check=True)
        return describe_run(RunFolder(Path(path)).read_metrics())


def describe_run(lines: list[dict[str, Any]]) -> list[str]:
    """Of its last three quarters, for the first games are still under way before that."""
    steady = [line for line in lines if line["kind"] == "progress" and 0.25 < line["share"] < 1]
    if not steady:
        raise ValueError("the run made no report in its last three quarters")

    def average(name: str) -> float:
        return mean(line[name] for line in steady)

    busy = {role: average(f"busy/{role}") for role in ("selfplay", "replay", "learner")}
    speeds = (f"{average(f'speed/{n}'):,.0f} {n}" for n in ("simulations", "games", "samples"))
    return [
        f"{', '.join(speeds)} a second",
        f"busy: {', '.join(f'{role} {share:.0%}' for role, share in busy.items())}",
        f"limited by {limiting_role(busy)}",
    ]


def limiting_role(busy: dict[str, float]) -> str:
    if busy["learner"] >= FULL and busy["learner"] > busy["selfplay"]:
        return "the learner: raise search.simulations, or lower learner.reuse"
    if busy["selfplay"] < FULL:
        return "the replay buffer" if busy["replay"] >= FULL else "the driver, or too few cores"
    return "self-play"


def main(name: str = "cuda") -> None:
    device = next((known for known in MARKERS if known == name), None) or sys.exit(__doc__)
    try:
        processor = processor_of(resolve_device(device))
    except InputError as error:
        sys.exit(f"error: {error}")
    card = torch.cuda.get_device_name() if device == "cuda" else device
    report = [
        f"{card}, {usable_cpus()} cores, torch {torch.__version__}",
        f"Plays in {processor.playing_type}, and learns in {processor.learning_type}",
    ]
    began, has_failed = time.monotonic(), False
    for title, part in (("Tests", run_tests), ("Bench", run_bench), ("Run", run_training)):
        try:
            lines = part(device)
        except (subprocess.CalledProcessError, OSError, ValueError) as error:
            lines, has_failed = [f"FAILED: {error}"], True
        report += [title, *(f"  {line}" for line in lines)]
    print(*report, f"This took {(time.monotonic() - began) / 60:.1f} minutes.", sep="\n")
    sys.exit(has_failed)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
