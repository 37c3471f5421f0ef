"""Play single games between any two players, timing their moves and recording forfeits."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, cast

from uttt_zero.game.position import Position, Result, positions_to
from uttt_zero.players.engine import EnginePlayer, Forfeit, IgnoredOpening
from uttt_zero.players.net import SearchPlayer
from uttt_zero.players.player import Player
from uttt_zero.players.spec import Conditions, create_player
from uttt_zero.search.play_settings import PlaySettings

# If an engine will not take an opening, its opponent varies its moves for this many plies.
VARIED_PLIES = 16
Specs = Mapping[str, str | Player]  # by the names that fixtures use


class Fixture(NamedTuple):
    """Two games, one from each side of an opening."""

    a: str
    b: str
    opening: tuple[int, ...]
    seed: int
    settings: Mapping[str, PlaySettings] = {}  # new search settings by player; they persist


@dataclass(frozen=True)
class Game:
    x: str
    o: str
    moves: tuple[int, ...]
    result: Result
    forfeit: str | None  # why the loser lost, if not on the board
    thinking: dict[str, list[float]]  # by player: the seconds of each move
    unopened: tuple[str, ...] = ()  # engines that ignored the opening, so the game had none
    opening_length: int = 0

    def score(self, name: str) -> float:
        winner = {"X": self.x, "O": self.o}.get(self.result)
        return 0.5 if winner is None else float(winner == name)

    def describe(self) -> str:
        result = "draw" if self.result == "draw" else f"{self.result} wins"
        return f"X: {self.x}; O: {self.o}; {result}" + (f"; {self.forfeit}" if self.forfeit else "")


class Pair(NamedTuple):
    as_x: Game  # for the fixture's first player
    as_o: Game


def final_result(position: Position, dead_draws: bool) -> Result | None:
    return position.result or ("draw" if dead_draws and position.is_dead_draw else None)


class Referee:
    def __init__(self, specs: Specs, conditions: Conditions) -> None:
        self._conditions = conditions
        self.players = {
            name: create_player(spec, conditions) if isinstance(spec, str) else spec
            for name, spec in specs.items()
        }
        self._ignoring: set[str] = set()  # the engines that were seen to ignore an opening
        self._following: set[str] = set()  # and those that were seen to play a move of one

    def play(self, fixture: Fixture) -> Pair:
        a, b, opening, seed, settings = fixture
        for name, own in settings.items():
            cast(SearchPlayer, self.players[name]).search.adjust(own)
        as_x = self.play_game(a, b, opening, 4 * seed)
        as_o = self.play_game(b, a, opening, 4 * seed + 2)
        return self.play(fixture) if as_o.unopened and not as_x.unopened else Pair(as_x, as_o)

    def kill_engines(self) -> None:
        for player in self.players.values():
            if isinstance(player, EnginePlayer):
                player.kill()

    def play_game(self, x: str, o: str, opening: tuple[int, ...], seed: int) -> Game:
        names, unopened = {"X": x, "O": o}, tuple(sorted(self._ignoring & {x, o}))
        players = {side: self.players[name] for side, name in names.items()}
        has_engine = any(isinstance(player, EnginePlayer) for player in players.values())
        position, varies = (
            Position(self._conditions.rules),
            has_engine and bool(unopened or not opening),
        )
        thinking: dict[str, list[float]] = {x: [], o: []}
        forfeit = None
        for number, player in enumerate(players.values()):
            player.new_game(seed + number)
        try:
            for move in () if unopened else opening:
                if isinstance(mover := players[position.side], EnginePlayer):
                    self._lead(names[position.side], mover, position, move)
                position = position.play(move)
            while not (result := final_result(position, self._conditions.dead_draws)):
                name = names[position.side]
                move = _take_turn(players[position.side], position, varies, thinking[name])
                position = position.play(move)
        except IgnoredOpening:
            self._ignoring.add(names[position.side])
            return self.play_game(x, o, opening, seed)
        except Forfeit as fault:
            result = "O" if position.side == "X" else "X"
            forfeit = f"{names[position.side]} {fault}"
        finally:
            for player in players.values():
                player.close()
        return Game(
            x,
            o,
            position.moves or (),
            result,
            forfeit,
            thinking,
            unopened,
            len(opening) * (not unopened),
        )

    def _lead(self, name: str, engine: EnginePlayer, position: Position, move: int) -> None:
        """Make an engine play a move of the opening.

        A fault forfeits the game, unless it seems that the engine has checked the list of moves
        and given up: it has never played a listed move, and it fails a second try too.
        """
        try:
            engine.force(position, move)
        except Forfeit:
            if name in self._following or _follows(engine, position.play(move)):
                raise
            raise IgnoredOpening from None
        self._following.add(name)


def _follows(engine: EnginePlayer, end: Position) -> bool:
    """Return whether a new process of an engine can be led through its moves up to `end`."""
    engine.new_game()
    turns = list(zip(positions_to(end), end.moves or (), strict=False))
    try:
        for position, move in turns[(len(turns) - 1) % 2 :: 2]:
            engine.force(position, move)
    except (Forfeit, IgnoredOpening):
        return False
    return True


def _take_turn(player: Player, position: Position, vary: bool, times: list[float]) -> int:
    ply, start = len(position.moves or ()), time.perf_counter()
    move = player.varied_move(position) if vary and ply < VARIED_PLIES else player.move(position)
    if not (isinstance(player, EnginePlayer) and ply < 2):  # its first turn includes its loading
        times.append(time.perf_counter() - start)
    return move
