"""The player interfaces, the random player, and a wrapper for a user's own object."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.game.position import Position
from uttt_zero.game.rules import legal_masks
from uttt_zero.inference.backend import CPU_BATCH
from uttt_zero.search.play_settings import Budget

# A search gives the net about one leaf at a time for every this many simulations of its budget.
_SIMULATIONS_PER_LEAF = 50


def seats_for(budget: Budget, full_batch: int = CPU_BATCH) -> int:
    """Return how many searches to run in step: enough to fill a batch, and one against a clock."""
    return int(np.clip(_SIMULATIONS_PER_LEAF * full_batch / budget.effort, 1, full_batch))


class Player(ABC):
    """A player of one game, or of up to `seats` games in step. Each game has a seat, from 0."""

    seats = 1
    simulations = 0  # that a player which searches has run so far

    def __init__(self) -> None:
        self._rngs = [np.random.default_rng()]  # by seat

    def new_game(self, seed: int | None = None) -> None:
        """Forget what was learned in the last game, so that a seed repeats the next one."""
        self.new_games([seed])

    def new_games(self, seeds: Sequence[int | None]) -> None:
        self._rngs = list(map(np.random.default_rng, seeds))

    def move(self, position: Position, seconds: float | None = None) -> int:
        """Return this player's move. `seconds` limits its thinking time."""
        if position.result is not None:
            raise InputError("the game is over")
        return self.moves({0: position}, seconds)[0]

    @abstractmethod
    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        """Return a move for each of these running games, which are keyed by seat."""

    def varied_move(self, position: Position) -> int:
        """Return a random move among those that are nearly as good as the best."""
        return self.move(position)

    def ponder(self, position: Position, is_due: Callable[[], bool]) -> None:  # noqa: B027
        """Think on the opponent's time, until their move `is_due`. Only a net's search can."""

    def close(self) -> None:  # noqa: B027
        """End any process that the player has started. It can still play another game."""

    def release(self) -> None:  # noqa: B027
        """Give back the memory of its games, until the next ones."""


class BatchPlayer(ABC):
    """A player that moves in many games at once, so that a run's evaluator can batch inference."""

    # The simulations run so far. Unlike time, this measure of cost is reproducible.
    simulations = 0

    @abstractmethod
    def choose(self, states: Array) -> Array:
        """Return a legal move for each of `states`, which are `rules.STATE` [n] and not over."""


class RandomPlayer(Player, BatchPlayer):
    seats = CPU_BATCH

    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        return [int(self._rngs[seat].choice(one.legal_moves)) for seat, one in turns.items()]

    def choose(self, states: Array) -> Array:
        legal = legal_masks(states)
        return np.argmax(legal * (1 + self._rngs[0].random(legal.shape)), axis=1)


class OwnPlayer(Player):
    """A wrapper that makes a player of a user's function, or of an object with `move(position)`.

    The object may also have `new_game(seed)`.
    """

    def __init__(self, held: Any) -> None:
        super().__init__()
        self._held, self._choose = held, getattr(held, "move", held)
        self.name = str(getattr(held, "name", getattr(held, "__name__", type(held).__name__)))
        if hasattr(held, "state_dict") and not hasattr(held, "move"):
            raise InputError(
                f"player {self.name}: a torch module is a net, and not a player. Save it with "
                "save_net, and name that file, as in 'mine.safetensors@200'"
            )
        if isinstance(held, type) or not callable(self._choose):
            raise InputError(
                f"player {held!r}: should be text, a function, or an object with move(position)"
            )

    def new_games(self, seeds: Sequence[int | None]) -> None:
        if hasattr(self._held, "new_game"):
            self._held.new_game(*seeds)

    def close(self) -> None:
        if isinstance(self._held, Player):
            self._held.close()

    def moves(self, turns: Mapping[int, Position], seconds: float | None = None) -> list[int]:
        move = self._choose(position := turns[0])
        try:
            return [(position.play(move).moves or ())[-1]]
        except (InputError, TypeError) as error:
            raise InputError(f"player {self.name} chose {move!r}: {error}") from None
