"""Elo against compute, for three sizes of net: `python scaling.py [CPU_SECONDS] [GAMES]`.

After Jones, "Scaling scaling laws with board games" (2021). Each size is trained once, at a
constant learning rate, so that an early checkpoint is what a shorter run would have given. One
ladder rates checkpoints of all three. The best size for a budget is the one on top there.
"""

import sys

from uttt_zero import ladder, train

MODELS = ("tiny", "gated", "wide")


def main(cpu_seconds: int = 240, games: int = 200) -> None:
    budget = ["budget.minutes=null", f"budget.cpu_minutes={cpu_seconds / 60}"]
    runs = [f"runs/scaling/{model}" for model in MODELS]
    for model, run in zip(MODELS, runs, strict=True):
        train("runtime=inline", f"model={model}", "learner.hold_share=1", *budget, f"run.dir={run}")
    report = ladder(runs, checkpoints=6, move=16, games=games)
    for row in sorted(report["checkpoints"], key=lambda row: row["cpu_seconds"]):
        print(
            "{cpu_seconds:6.1f} CPU seconds, {run}: {elo:+.0f} Elo "
            "({elo_low:+.0f} to {elo_high:+.0f})".format_map(row)
        )
    print("The plot is", report["plot"])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
