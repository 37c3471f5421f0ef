"""Compare the suite with random openings: `python experiments/opening_efficiency.py RULES A B`.

The games needed for a given certainty that A is the stronger go as 1 / z², where z is the lead over
its standard error in a match of a fixed length. Its interval is from resampling the pairs.
"""

import sys

import numpy as np

from uttt_zero.arena.arena import Arena, arena_config
from uttt_zero.base.arrays import Array
from uttt_zero.base.config.compose import compose_job

GAMES, RESAMPLES = 2000, 2000


def squared_z(pairs: Array) -> Array:
    return (pairs.mean(-1) - 0.5) ** 2 / pairs.var(-1)


def main(rules: str, a: str, b: str, *words: str) -> None:
    rng, found = np.random.default_rng(0), []
    for name, plies in (("suite", None), ("random", 4)):
        keys = {"players": [a, b], "rules": rules, "opening_plies": plies}
        arena = Arena(
            arena_config(
                compose_job("arena", ["save=null", f"games={GAMES}", *words]).with_keys(keys)
            )
        )
        pairs = np.array([np.mean([game.score(a) for game in pair]) for pair in arena.play()])
        found.append(squared_z(np.vstack([pairs, rng.choice(pairs, (RESAMPLES, len(pairs)))])))
        text = "{wins}-{draws}-{losses}, {elo:+.0f} Elo ({elo_low:+.0f} to {elo_high:+.0f})"
        print(f"{rules}, {name}: {text.format_map(arena.report()['matches'][0])}")
    share, *others = found[1] / found[0]
    low, high = np.percentile(others, [2.5, 97.5])
    print(f"{rules}: the suite needs {share:.2f} of the games ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main(*sys.argv[1:])
