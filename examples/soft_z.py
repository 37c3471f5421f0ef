"""Which value target is best? `python soft_z.py [GAMES]`, in a folder of your own.

After Willemsen, Baier and Kaisers, "Value targets in off-policy AlphaZero" (2021). AlphaZero learns
the game's result, z. Soft-Z learns the search's own estimate. The default, TD(lambda), lies
between them. Branches of one run take each target, and one ladder rates them all.
"""

import sys
from typing import Any

import numpy as np

from uttt_zero import ladder, train


def soft_z(game: Any) -> Any:
    """Return the chances of a win, a draw and a loss, for each searched move of one game."""
    return game.search_wdl


def hard_z(game: Any) -> Any:
    return np.eye(3)[1 - game.result]


def main(games: int = 20_000) -> None:
    budget = ["budget.minutes=null", f"budget.games={games}"]
    train("runtime=inline", *budget, "run.dir=runs/targets/trunk")
    variants = {
        "td": [],
        "soft-z": ["replay.value_target._target_=__main__.soft_z"],
        "hard-z": ["replay.value_target._target_=__main__.hard_z"],
    }
    for name, words in variants.items():
        train("fork=runs/targets/trunk", f"run.dir=runs/targets/{name}", *words)
    runs = [f"runs/targets/{name}" for name in variants]
    report = ladder(runs, checkpoints=1, move=32, games=2 * (1 + games // 40))
    for row in report["checkpoints"]:
        print("{run}: {elo:+.0f} Elo ({elo_low:+.0f} to {elo_high:+.0f})".format_map(row))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
