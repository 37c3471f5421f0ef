"""Does prioritised replay help? `python prioritised_replay.py [GAMES]`, in a folder of your own.

After Schaul et al., "Prioritized experience replay" (2015). A position's priority is its TD error:
how far the search's value was from what the rest of the game showed. Branches of one run are
trained with and without it, on three seeds, and each pair plays a match.
"""

import sys
from typing import Any

import numpy as np

from uttt_zero import evaluate, play_arena, train

SEEDS = (1, 2, 3)


def by_td_error(rows: Any, power: float) -> Any:
    """Return a weight for each position of the replay window."""
    target = rows.wdl[:, 0] - rows.wdl[:, 2]
    return (np.abs(target - rows.search_value) + 0.05) ** power


def main(games: int = 20_000) -> None:
    budget = ["budget.minutes=null", f"budget.games={games}"]
    train("runtime=inline", *budget, "run.dir=runs/replay/trunk")
    prioritised = ["replay.sampler._target_=__main__.by_td_error", "replay.sampler.power=0.6"]
    for seed in SEEDS:
        runs = []
        for name, words in (("prioritised", prioritised), ("uniform", [])):
            runs.append(f"runs/replay/{name}-{seed}")
            train("fork=runs/replay/trunk", f"seed={seed}", f"run.dir={runs[-1]}", *words)
        players = [f"{run}@32" for run in runs]
        [match] = play_arena(players, games=2 * (1 + games // 40), save=None)["matches"]
        errors = " against ".join(f"{evaluate(run)['value_error']:.4f}" for run in runs)
        print(
            "Seed {}: prioritised replay gains {elo:+.0f} Elo ({elo_low:+.0f} to {elo_high:+.0f}) "
            "in {games} games. Value error: {}".format(seed, errors, **match)
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
