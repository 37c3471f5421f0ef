"""The CodinGame protocol, from both ends.

A turn is the opponent's `row col` (`-1 -1` for the game's first move), a count, and that many legal
`row col` lines. The answer is `row col` and an optional message.
"""

import re
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
from pydantic import Field

from uttt_zero.base.errors import InputError
from uttt_zero.base.settings import Device, Rules, Seed, Settings, Side
from uttt_zero.game.notation import MOVE_AT
from uttt_zero.game.position import Position
from uttt_zero.players.book import Line
from uttt_zero.players.player import Player

FIRST_TURN_SECONDS = 1.0
TURN_SECONDS = 0.1

_COORDINATES = {int(move): f"{row} {column}" for (row, column), move in np.ndenumerate(MOVE_AT)}


class Turn(NamedTuple):
    last_move: int | None
    legal_moves: tuple[int, ...]


def write_move(move: int) -> str:
    return _COORDINATES[move]


def read_move(line: str) -> int:
    if match := re.match(r"\s*([0-8])\s+([0-8])(\s|$)", line):
        return int(MOVE_AT[int(match[1]), int(match[2])])
    raise InputError(f"expected a row and a column from 0 to 8, not {line.strip()[:60]!r}")


def write_turn(turn: Turn) -> str:
    last = "-1 -1" if turn.last_move is None else write_move(turn.last_move)
    return "\n".join([last, str(len(turn.legal_moves)), *map(write_move, turn.legal_moves), ""])


def read_turn(first_line: str, lines: Iterator[str]) -> Turn:
    last_move = None if first_line.split() == ["-1", "-1"] else read_move(first_line)
    try:
        if not re.fullmatch(r"[0-9]{1,2}", count := next(lines).strip()):
            raise InputError(f"expected the number of legal moves, not {count[:60]!r}")
        return Turn(last_move, tuple([read_move(next(lines)) for _ in range(int(count))]))
    except StopIteration:
        raise InputError("the input ended in the middle of a turn") from None


class EngineConfig(Settings):
    player: str
    side: Side | None
    clock_share: float = Field(gt=0, le=1)
    ponder: bool
    book: bool | str
    rules: Rules
    dead_draws: bool
    seed: Seed | None
    device: Device


def answer_turns(
    lines: Iterator[str], player: Player, book: Mapping[Line, int], config: EngineConfig
) -> Iterator[str]:
    position, seconds = Position(config.rules), TURN_SECONDS  # loading has spent the longer clock
    while True:
        with _pondering(player, position) if config.ponder and position.moves else nullcontext():
            if (first_line := next(lines, None)) is None:
                return
        turn = read_turn(first_line, lines)
        if turn.last_move is not None:
            position = position.play(turn.last_move)
        elif position.moves:  # another game begins
            player.new_game(config.seed)
            position, seconds = Position(config.rules), FIRST_TURN_SECONDS
        if config.side not in (None, position.side):
            raise InputError(
                f"side={config.side}, but the referee asks for a move of {position.side}"
            )
        if set(turn.legal_moves) != set(position.legal_moves):
            raise InputError("the referee's legal moves are not those of the game so far")
        if (move := book.get(position.moves or ())) is None:
            move = player.move(position, config.clock_share * seconds)
        yield write_move(move)
        position, seconds = position.play(move), TURN_SECONDS


@contextmanager
def _pondering(player: Player, position: Position) -> Iterator[None]:
    is_due = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        thinking = pool.submit(player.ponder, position, is_due.is_set)
        try:
            yield
        finally:
            is_due.set()
    thinking.result()
