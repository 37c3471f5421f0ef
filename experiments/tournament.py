"""One table of every strategy, and the ladder of levels: `python experiments/tournament.py`.

`level:expert` takes half a minute a game, so it plays only the level below it.
"""

import json
import subprocess
import sys
from itertools import pairwise
from typing import Any

from uttt_zero.arena.statistics import MatchResult, fit_ratings
from uttt_zero.base.terminal import elo_text, tally_text
from uttt_zero.players.spec import levels

LEVELS = [f"level:{name}" for name in levels()]
OTHERS = ["minimax@2", "minimax@4", "minimax@8", "uct@1000", "uct@10000", "openspiel@1000"]
ROUND_ROBIN_GAMES = 24
LADDER_GAMES = 300
EXPERT_GAMES = 16


def arena(players: list[str], games: int, seed: int) -> dict[str, Any]:
    keys = [f"players={','.join(players)}", f"games={games}", f"seed={seed}", "save=null"]
    keys.append("opening_plies=4")
    command = [sys.executable, "-m", "uttt_zero", "arena", "format=json", *keys]
    return json.loads(subprocess.check_output(command))


def main() -> None:
    ladder = [
        arena([stronger, weaker], EXPERT_GAMES if stronger == LEVELS[-1] else LADDER_GAMES, seed=1)
        for weaker, stronger in pairwise(LEVELS)
    ]
    print("| Level | Against | W-D-L | Elo (95%) |\n|---|---|---|---|")
    for [match] in (report["matches"] for report in reversed(ladder)):
        print(f"| `{match['a']}` | `{match['b']}` | {tally_text(match)} | {elo_text(match)} |")

    reports = [*ladder, arena([*LEVELS[:-1], *OTHERS], ROUND_ROBIN_GAMES, seed=0)]
    matches = [match for report in reports for match in report["matches"]]
    results = [MatchResult(m["a"], m["b"], m["games"], m["score"]) for m in matches]
    move_ms = {row["player"]: row["move_ms"] for report in reports for row in report["ratings"]}
    ratings = fit_ratings(results, fixed={LEVELS[0]: 0})
    print("\n| Player | Games | Elo (95%) | ms a move |\n|---|---|---|---|")
    for name in sorted(ratings, key=lambda name: -ratings[name].elo):
        games = sum(result.games for result in results if name in result[:2])
        print(f"| `{name}` | {games} | {elo_text(ratings[name]._asdict())} | {move_ms[name]:.2f} |")


if __name__ == "__main__":
    main()
