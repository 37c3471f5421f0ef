"""Have any player label positions, on all cores."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain

import numpy as np

from uttt_zero.analysis.analyst import wdl_of
from uttt_zero.arena.referee import Referee, final_result
from uttt_zero.arena.workers import in_workers
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.files import user_path
from uttt_zero.base.hardware import Cores
from uttt_zero.base.settings import Format, Notation, Rules, Seed
from uttt_zero.game.history import moves_to
from uttt_zero.game.position import Position, positions_to
from uttt_zero.game.rules import MOVES
from uttt_zero.players.net import PolicyPlayer, SearchPlayer
from uttt_zero.players.spec import Conditions
from uttt_zero.records.labels import Label
from uttt_zero.records.parsing import read_file
from uttt_zero.records.text_file import MOST_LINES
from uttt_zero.search.tree import UNPROVEN

_POSITIONS_A_TASK = 16


class LabelConfig(Conditions):
    file: str | None
    out: str | None
    player: str
    rules: Rules | None  # type: ignore[assignment]
    notation: Notation
    seed: Seed
    workers: Cores
    format: Format

    def check(self) -> None:
        if not (self.file and self.out):
            raise ValueError("give file=, which has the positions, and out=, a new file")


def positions_to_label(config: LabelConfig) -> list[Position]:
    """Return each record's position once. A finished game stands for all of its positions."""
    found: dict[Position, None] = {}
    for line, end in read_file(user_path(str(config.file)), config.rules, config.notation):
        is_over = final_result(end, config.dead_draws)
        if is_over and end.moves is None:
            raise InputError(f"{config.file}, line {line}: the game is over, so it has no move")
        for position in positions_to(end) if is_over else [end]:
            if not final_result(position, config.dead_draws):
                found.setdefault(position)
        if len(found) > MOST_LINES:
            raise InputError(f"{config.file} has over {MOST_LINES:,} positions: split it")
    if len({position.rules for position in found}) > 1:
        raise InputError(f"{config.file} mixes games of both rules")
    return list(found)


def label_positions(
    positions: Sequence[Position],
    player: str,
    conditions: Conditions,
    workers: int | None,
    seed: int = 0,
) -> Generator[Label, None, None]:
    """Yield the labels in the order of the positions."""
    starts = range(0, len(positions), _POSITIONS_A_TASK)
    tasks = ((seed + at, positions[at : at + _POSITIONS_A_TASK]) for at in starts)
    make = partial(_Labeller, player, conditions)
    with closing(in_workers(make, tasks, len(starts), conditions.device, workers)) as parts:
        yield from chain.from_iterable(parts)


class _Labeller:
    def __init__(self, spec: str, conditions: Conditions) -> None:
        self._spec, self._referee = spec, Referee({"X": spec, "O": spec}, conditions)
        self._player = self._referee.players["X"]

    def play(self, task: tuple[int, Sequence[Position]]) -> list[Label]:
        return list(self._labels(*task))

    def kill_engines(self) -> None:
        self._referee.kill_engines()

    def _labels(self, first_seed: int, positions: Sequence[Position]) -> Iterator[Label]:
        for seed, position in enumerate(positions, first_seed):
            if isinstance(self._player, SearchPlayer):
                yield _by_search(self._player, position)
            elif isinstance(self._player, PolicyPlayer):
                logs, wdl = self._player.opinion(position)
                policy = np.bincount(position.legal_moves, np.exp(logs), MOVES)
                yield Label(position, wdl, policy, (int(policy.argmax()),))
            else:
                yield self._by_playing_out(position, seed)

    def _by_playing_out(self, position: Position, seed: int) -> Label:
        """Label a position by the result of a game against itself, for a player without values."""
        try:
            opening = moves_to(position)
        except InputError as error:
            raise InputError(f"{position.digits}: {error}, and only a net can do without") from None
        game = self._referee.play_game("X", "O", opening, 2 * seed)
        if game.forfeit or game.unopened:
            fault = game.forfeit[2:] if game.forfeit else "cannot be led to a position"
            raise RunError(f"player={self._spec} {fault}")
        move, score = game.moves[len(opening)], game.score(position.side)
        return Label(position, np.eye(3)[round(2 - 2 * score)], np.eye(MOVES)[move], (move,))


def _by_search(player: SearchPlayer, position: Position) -> Label:
    """Label a position by search, with its raw chances as in self-play, and not a forecast."""
    search = player.search
    search.forget()
    search.think(position, player.budget)
    root, moves = search.tree.nodes[0], search.tree.nodes[search.ranked_children()]
    if is_proven := root["proof"] != UNPROVEN:
        best = moves["move"][moves["proof"] == -root["proof"]]
        weights, wdl = np.isin(moves["move"], best), wdl_of(root["value"], root["draw"])
    else:
        best, weights = player.near_equal_moves(), moves["visits"]
        wdl = wdl_of(-moves["value"][0], moves["draw"][0])
    policy = np.bincount(moves["move"], weights / weights.sum(), MOVES)
    return Label(position, wdl, policy, tuple(best.tolist()), bool(is_proven))
