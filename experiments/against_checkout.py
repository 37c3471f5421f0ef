"""Play another version's engine: `python experiments/against_checkout.py FOLDER KEY=VALUE ...`.

FOLDER is a checkout, as from `git worktree add FOLDER 81f0161`. The keys are those of `arena`, and
the second of `players` is loaded by that checkout's code, with that checkout's nets.
"""

import json
import subprocess
import sys
from collections import deque
from pathlib import Path

from uttt_zero.arena.arena import Arena, arena_config
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.game.position import Position
from uttt_zero.players.player import OwnPlayer

_SERVE = """
import gc, json, sys
from uttt_zero import Position, load_player
player = load_player(sys.argv[1], rules=sys.argv[2])
gc.freeze()
for moves in map(json.loads, sys.stdin):
    answer = player.new_game() if moves is None else player.move(Position(sys.argv[2]).play(*moves))
    print(json.dumps(answer), flush=True)
"""


class CheckoutPlayer:
    """Its process starts with its first game, so that it can be sent to a worker before that."""

    def __init__(self, folder: Path, spec: str, rules: str) -> None:
        self.name, self._folder = f"{spec} of {folder.name}", folder
        self._command = [sys.executable, "-c", _SERVE, spec, rules]
        self._process: subprocess.Popen[str] | None = None

    def new_game(self, seed: int | None) -> None:
        self._ask(None)

    def move(self, position: Position) -> int:
        return self._ask(position.moves)

    def _ask(self, moves: tuple[int, ...] | None) -> int:
        pipe = subprocess.PIPE
        process = self._process = self._process or subprocess.Popen(
            self._command, cwd=self._folder, stdin=pipe, stdout=pipe, text=True
        )
        assert process.stdout is not None
        print(json.dumps(moves), file=process.stdin, flush=True)
        if not (answer := process.stdout.readline()):
            raise RunError(f"{self.name} ended")
        return json.loads(answer)


def main(folder: str = "", *words: str) -> None:
    if not Path(folder, "uttt_zero").is_dir() or not folder:
        sys.exit(__doc__)
    try:
        config = arena_config(compose_job("arena", list(words)))
        theirs = CheckoutPlayer(Path(folder).resolve(), config.players[1], config.rules)
        arena = Arena(config, [config.players[0], OwnPlayer(theirs)])
        deque(arena.play(), maxlen=0)
    except (InputError, RunError) as error:
        sys.exit(f"error: {error}")
    print(json.dumps(arena.report(), indent=2))


if __name__ == "__main__":
    from against_checkout import main as by_module_name  # which a worker can import

    by_module_name(*sys.argv[1:])
