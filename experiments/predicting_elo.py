"""How well the test set predicts Elo: `python experiments/predicting_elo.py RUN_OR_NET...`."""

import sys

import numpy as np
from scipy.stats import linregress, spearmanr

from uttt_zero import evaluate, ladder


def main(*runs: str) -> None:
    rows = ladder(runs, checkpoints=4)["checkpoints"]
    elos, scores = np.array([row["elo"] for row in rows]), [evaluate(r["checkpoint"]) for r in rows]
    for row, score in zip(rows, scores, strict=True):
        text = "{run} at step {step}: {elo:.0f} Elo, {value_error:.4f}, {policy_agreement:.1%}"
        print(text.format_map(row | score))
    for name in ("value_error", "policy_agreement"):
        figures = np.array([score[name] for score in scores])
        line = linregress(figures, elos)
        spread = np.std(elos - line.slope * figures, ddof=2)
        print(
            f"{name}, over {len(rows)} nets: rank correlation {spearmanr(figures, elos)[0]:.2f}; "
            f"{line.slope / 100:+.0f} Elo for each 0.01, and a net is {spread:.0f} off that line"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
