"""`uttt-zero play`."""

import sys

from uttt_zero.cli.compose import Job
from uttt_zero.cli.terminal_game import TerminalGame, load_game
from uttt_zero.errors import InputError
from uttt_zero.game.parsing import parse_position
from uttt_zero.players.spec import Conditions, create_player
from uttt_zero.settings import Notation, Seed, Side

HUMAN = "human"


class PlayConfig(Conditions):
    player: str
    you: str
    side: Side
    position: str | None
    load: str | None
    notation: Notation
    hint: str
    seed: Seed | None


def parse(job: Job) -> PlayConfig:
    config = job.typed(PlayConfig)
    if config.position is not None and config.load is not None:
        raise InputError("give position= or load=, not both")
    return config


def run(config: PlayConfig) -> None:
    start = parse_position(config.position or "", rules=config.rules, notation=config.notation)
    if config.load is not None:
        start = load_game(config.load, config.rules, config.notation)
    specs = dict(
        zip("XO" if config.side == "X" else "OX", (config.you, config.player), strict=True)
    )
    machines = {side: create_player(spec, config) for side, spec in specs.items() if spec != HUMAN}
    for number, machine in enumerate(machines.values()):
        machine.new_game(None if config.seed is None else 2 * config.seed + number)
    if sys.stdin.isatty():
        import readline  # noqa: F401 (importing it gives the prompt editing and history)
    try:
        TerminalGame(start, specs, machines, config, config.notation, config.hint).play()
    finally:
        for machine in machines.values():
            machine.close()
