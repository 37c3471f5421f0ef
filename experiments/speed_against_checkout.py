"""Time another version in turn with this one: `speed_against_checkout.py FOLDER NET`.

FOLDER is a checkout, as from `git worktree add FOLDER 7adf351`, and NET is a checkpoint's file.
Each version runs its own workloads of `bench` on that net, with the settings of `make train`.
Further arguments override those. To hold both to AVX2, set NUMBA_CPU_NAME=znver3,
NUMBA_CPU_FEATURES=+avx2,+fma,+bmi,+bmi2,+popcnt and ATEN_CPU_CAPABILITY=avx2.
"""

import subprocess
import sys
from pathlib import Path
from statistics import median

PARTS, ROUNDS = ("learner", "single tree", "self-play"), 9
_SERVE = """
import sys, time
from pathlib import Path
from uttt_zero.bench import suite
try:
    from uttt_zero.base.config.compose import compose_job
except ImportError:
    from uttt_zero.base.compose import compose_job

def serve(workloads, _):
    for part in sys.stdin:
        [run] = (one.run for name, one in workloads.items() if name.startswith(part.strip()))
        began, units = time.process_time(), 0
        while (spent := time.process_time() - began) < 0.4:
            units += run()
        print(units / spent, flush=True)
    sys.exit()

net = suite.Checkpoint.load(Path(sys.argv[1]))
suite.measure, suite._weights = serve, lambda _: ("", net)
suite.run_benchmark(compose_job("train", ["device=cpu", *sys.argv[2:]]).typed(suite.TrainConfig), 0)
"""


def rate(version: "subprocess.Popen[str]", part: str) -> float:
    assert version.stdout
    print(part, file=version.stdin, flush=True)
    return float(version.stdout.readline())


def main(folder: str = "", net: str = "", *words: str) -> None:
    if not (folder and Path(folder, "uttt_zero").is_dir() and Path(net).is_file()):
        sys.exit(__doc__)
    command, pipe = (
        [sys.executable, "-c", _SERVE, str(Path(net).resolve()), *words],
        subprocess.PIPE,
    )
    versions = [
        subprocess.Popen(command, cwd=home, stdin=pipe, stdout=pipe, text=True)
        for home in (folder, Path(__file__).parents[1])
    ]
    for part in PARTS:
        _, *rounds = ([rate(one, part) for one in versions] for _ in range(1 + ROUNDS))
        (theirs, ours), ratios = map(median, zip(*rounds, strict=True)), [b / a for a, b in rounds]
        print(
            f"{part}: {theirs:,.0f} a second there, {ours:,.0f} here, "
            f"{median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
        )
    for one in versions:
        one.communicate()


if __name__ == "__main__":
    main(*sys.argv[1:])
