"""Sum up what happened between two reports, under the names that TensorBoard shows."""

from collections import defaultdict, deque

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.game.rules import DRAWN, MOVES, O_WON, X_WON
from uttt_zero.training.games import Games
from uttt_zero.training.progress import Counters
from uttt_zero.training.runtime import Job

# Variety is the share of distinct openings among a fixed number of games, so that runs compare.
VARIETY_PLIES = 6
VARIETY_GAMES = 200


class Figures:
    def __init__(self, counters: Counters) -> None:
        self._counters = counters
        self._totals = self._read_totals()
        self._results = np.zeros(DRAWN + 1, np.int64)
        self._moves = 0
        self._busy = dict.fromkeys(counters.cpu_seconds, 0.0)
        self._learner: dict[str, list[float]] = defaultdict(list)
        # Of games from the empty board, so that they show the net's own taste.
        self._openings: deque[bytes] = deque(maxlen=VARIETY_GAMES)
        self._first_moves = np.zeros(MOVES, np.int64)

    def add_games(self, games: Games) -> None:
        self._results += np.bincount(games.results, minlength=DRAWN + 1)
        self._moves += len(games.moves)
        starts = games.starts[games.opening_lengths == 0]
        self._first_moves += np.bincount(games.moves[starts], minlength=MOVES)
        self._openings.extend(
            games.moves[start : start + VARIETY_PLIES].tobytes() for start in starts
        )

    def add_work(self, job: Job, seconds: float) -> None:
        self._busy[job] += seconds

    def add_learning(self, figures: dict[str, float]) -> None:
        for name, value in figures.items():
            self._learner[name].append(value)

    def take_first_moves(self) -> Array:
        """How often each first move was played since the last call: [81]."""
        counts, self._first_moves = self._first_moves, np.zeros(MOVES, np.int64)
        return counts

    def take(self) -> dict[str, float]:
        """The figures since the last call. One with nothing behind it is left out."""
        counters, before, self._totals = self._counters, self._totals, self._read_totals()
        gained = {name: total - before[name] for name, total in self._totals.items()}
        figures = {name: float(np.mean(values)) for name, values in self._learner.items()}
        for name in ("games", "positions", "simulations", "samples"):
            figures[f"speed/{name}"] = (
                max(0, gained[name]) / gained["seconds"]
            )  # a new learner goes back
        if counters.positions:
            figures["data/reuse"] = counters.samples / counters.positions
        figures |= {f"time/{job}": share for job, share in counters.time_shares().items()}
        figures |= {f"busy/{job}": spent / gained["seconds"] for job, spent in self._busy.items()}
        self._busy = dict.fromkeys(self._busy, 0.0)
        if games := int(self._results.sum()):
            for name, result in (("x_wins", X_WON), ("draws", DRAWN), ("o_wins", O_WON)):
                figures[f"games/{name}"] = int(self._results[result]) / games
            figures["games/length"] = self._moves / games
        if len(self._openings) == VARIETY_GAMES:
            figures["games/opening_variety"] = len(set(self._openings)) / VARIETY_GAMES
        self._results[:], self._moves = 0, 0
        self._learner.clear()
        return figures

    def _read_totals(self) -> dict[str, float]:
        names = ("seconds", "games", "positions", "simulations", "samples")
        return {name: getattr(self._counters, name) for name in names}


def verdict_text(step: int, promoted: bool, wins: int, draws: int, losses: int) -> str:
    return f"step {step:,} {'promoted' if promoted else 'rejected'}, W-D-L {wins}-{draws}-{losses}"
