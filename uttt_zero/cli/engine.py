"""`uttt-zero engine`: a player that speaks the CodinGame protocol on standard input and output."""

import gc
import sys

from pydantic import Field

from uttt_zero.cli.compose import Job
from uttt_zero.errors import InputError
from uttt_zero.game.position import Position
from uttt_zero.players.protocol import FIRST_TURN_SECONDS, TURN_SECONDS, read_turn, write_move
from uttt_zero.players.spec import load_player
from uttt_zero.settings import Device, Rules, Seed, Settings, Side


class EngineConfig(Settings):
    player: str
    side: Side | None
    clock_share: float = Field(gt=0, le=1)
    rules: Rules
    dead_draws: bool
    seed: Seed | None
    device: Device


def parse(job: Job) -> EngineConfig:
    return job.typed(EngineConfig)


def run(config: EngineConfig) -> None:
    player = load_player(
        config.player,
        rules=config.rules,
        seed=config.seed,
        device=config.device,
        dead_draws=config.dead_draws,
    )
    gc.freeze()  # a full collection of torch's objects would take most of a turn
    print("ready", file=sys.stderr, flush=True)
    lines = (line for raw in sys.stdin if (line := raw.strip("\ufeff \t\r\n")))
    position, seconds = Position(config.rules), FIRST_TURN_SECONDS
    for first_line in lines:
        turn = read_turn(first_line, lines)
        if turn.last_move is None:
            if position.moves:  # another game begins
                player.new_game(config.seed)
            position, seconds = Position(config.rules), FIRST_TURN_SECONDS
        else:
            position = position.play(turn.last_move)
        if config.side not in (None, position.side):
            raise InputError(
                f"side={config.side}, but the referee asks for a move of {position.side}"
            )
        if set(turn.legal_moves) != set(position.legal_moves):
            raise InputError("the referee's legal moves are not those of the game so far")
        move = player.move(position, config.clock_share * seconds)
        print(write_move(move), flush=True)
        position, seconds = position.play(move), TURN_SECONDS
