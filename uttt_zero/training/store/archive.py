"""A run's games on disk, from which the replay buffer is refilled, and the pruning of its files."""

import heapq
import math
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from uttt_zero.base.errors import InputError, UnreadableHereError
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.replay import Games, NumberedGames, load_games, save_games
from uttt_zero.training.store.run_folder import RunFolder, set_aside
from uttt_zero.training.store.state import RunState

MOST_GAMES_IN_A_FILE = 20_000
STATES_KEPT = 2  # the older state is a fallback, in case the newer is damaged


class Archive:
    def __init__(self, folder: RunFolder, config: TrainConfig) -> None:
        self._folder, self._config = folder, config
        self._unsaved: list[Games] = []
        self._first_unsaved = 0
        # The target count of each file that this process has seen.
        self._positions: dict[Path, int] = {}
        self._bytes = math.inf  # the files' total size, once `prune` has added it up
        self._replay_positions = config.replay.held_positions

    def add(self, first: int, games: Games) -> None:
        if not self._unsaved:
            self._first_unsaved = first
        self._unsaved.append(games)
        if first + games.size - self._first_unsaved >= MOST_GAMES_IN_A_FILE:
            self.flush()

    def flush(self) -> None:
        if self._unsaved:
            games, path = Games.join(self._unsaved), self._folder.games(self._first_unsaved)
            save_games(path, games, self._config.rules)
            self._unsaved, self._positions[path] = [], games.targets
            self._bytes += path.stat().st_size

    def since(self, number: int) -> Iterator[NumberedGames]:
        """Yield the games of each file that starts at game `number` or later."""
        for first, path in self._folder.games_files().items():
            if first >= number and (games := self._read(path)):
                yield NumberedGames(first, games)

    def newest(self) -> list[NumberedGames]:
        """Return enough of the newest games to fill the replay buffer, oldest first."""
        self.flush()
        parts, positions = [], 0
        for first, path in reversed(self._folder.games_files().items()):
            if positions >= self._replay_positions:
                break
            if games := self._read(path):
                parts.append(NumberedGames(first, games))
                positions += self._positions[path]
        return parts[::-1]

    def prune(self, from_game: int) -> None:
        """Delete the oldest files beyond the limit, but none that the replay buffer still holds."""
        if (gigabytes := self._config.keep.games_gb) is None or self._bytes <= gigabytes * 1e9:
            return
        size = positions = 0
        for first, path in reversed(self._folder.games_files().items()):
            with suppress(FileNotFoundError):  # the user may be deleting files too
                size += path.stat().st_size
                is_spare = positions >= self._replay_positions and first >= from_game
                if size > gigabytes * 1e9 and is_spare:
                    self._positions.pop(path, None)
                    path.unlink()
            positions += self._positions.get(path, 0)
        self._bytes = size

    def _read(self, path: Path) -> Games | None:
        try:
            games = load_games(path, self._config.rules)
        except UnreadableHereError:
            raise
        except InputError as error:
            warnings.warn(f"{error}: going on without its games")
            set_aside(path)
            return None
        self._positions[path] = games.targets
        return games


def prune(
    folder: RunFolder, state: RunState, most_checkpoints: int | None, finalists: Collection[int]
) -> None:
    surplus = list(folder.state_files().values())[:-STATES_KEPT]
    if most_checkpoints is not None:
        files = folder.checkpoint_files()
        protected = {step for step in files if step < state.counters.prune_steps_from}
        protected |= {state.champion.step, *state.ratings.steps, *finalists}
        surplus += [files[step] for step in surplus_steps(list(files), most_checkpoints, protected)]
    for path in surplus:
        path.unlink(missing_ok=True)


def surplus_steps(steps: list[int], most: int, protected: Collection[int]) -> list[int]:
    """Return the steps to delete, so that `most` unprotected ones remain, spread over the run.

    `steps` must be in increasing order. The first and the last are always kept.
    """
    before, after = dict(pairwise(reversed(steps))), dict(pairwise(steps))
    # This heap holds each step, keyed by the gap that its deletion would leave. Gaps only grow.
    gaps = sorted((after[s] - before[s], s) for s in steps[1:-1] if s not in protected)
    excess, surplus = sum(step not in protected for step in steps) - most, list[int]()
    while gaps and len(surplus) < excess:
        gap, step = heapq.heappop(gaps)
        if gap < after[step] - before[step]:
            heapq.heappush(gaps, (after[step] - before[step], step))
        else:
            after[before[step]], before[after[step]] = after[step], before[step]
            surplus.append(step)
    return surplus
