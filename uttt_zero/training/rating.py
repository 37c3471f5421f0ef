"""The evaluator's ratings: champions play anchors and one another, and are fitted jointly."""

from typing import NamedTuple

import numpy as np

from uttt_zero.arena.batched_match import play_match
from uttt_zero.arena.openings import Openings, distinct_openings
from uttt_zero.arena.ratings import Result, fit_ratings
from uttt_zero.arena.statistics import Elo, tally
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.devices import create_batch_backend
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.players.player import BatchPlayer
from uttt_zero.players.spec import load_anchor
from uttt_zero.search.config import SearchConfig
from uttt_zero.settings import Device
from uttt_zero.training.config import TrainConfig


class Rating(NamedTuple):
    step: int
    anchor: str
    tally: dict[str, int]  # against the anchor
    elo: Elo
    curve: dict[int, Elo]  # every champion rated so far, by step, from the same joint fit
    results: tuple[Result, ...]  # all the matches in that fit
    simulations: int


class RatingHistory(NamedTuple):
    results: tuple[Result, ...] = ()
    last_rated: Checkpoint | None = None

    @property
    def steps(self) -> set[int]:
        return {_step_of(result.a) for result in self.results}

    @property
    def is_rising(self) -> bool:
        """False if the last champion rated did not beat the one before."""
        scores = [result.score for result in self.results if result.b.startswith("#")]
        return not scores or scores[-1] > 0.5


class Rater:
    """It remembers nothing between calls, so a new one can take over at any time."""

    def __init__(
        self, config: TrainConfig, device: Device, example: Checkpoint, serial: int
    ) -> None:
        self._config = config
        self._rng = np.random.default_rng([config.seed, 3, serial])
        self._defender, self._challenger = (
            BatchedNet(
                create_batch_backend(example.build(), device, config.backend),
                SearchConfig(simulations=config.evaluator.simulations),
                self._rng,
            )
            for _ in range(2)
        )
        self._anchors = {
            spec: load_anchor(spec, int(self._rng.integers(2**63)))
            for spec in config.rating.anchors
        }
        self._reported_simulations = 0

    def rate(self, champion: Checkpoint, history: RatingHistory) -> Rating:
        """Play fresh games against the nearest anchor and the last champion rated, and refit."""
        config, name, last = self._config.rating, rated_name(champion.step), history.last_rated
        anchors, results = config.anchors, list(history.results)
        self._defender.backend.load(champion.build())

        def play(opponent_name: str, opponent: BatchPlayer, games: int) -> dict[str, int]:
            scores = play_match(self._defender, opponent, self._openings(games))
            results.append(Result(name, opponent_name, scores.size, float(scores.mean())))
            return tally(scores)

        if last is not None and last.step != champion.step:
            self._challenger.backend.load(last.build())
            play(rated_name(last.step), self._challenger, config.games)
        estimate = fit_ratings(results, anchors)[results[-1].a].elo if results else -np.inf
        estimate = max(estimate, min(anchors.values()))
        anchor = min(anchors, key=lambda spec: abs(anchors[spec] - estimate))
        against_anchor = play(anchor, self._anchors[anchor], config.anchor_games)
        ratings = fit_ratings(results, anchors)
        curve = {_step_of(rated): elo for rated, elo in ratings.items() if rated not in anchors}
        return Rating(
            champion.step,
            anchor,
            against_anchor,
            ratings[name],
            curve,
            tuple(results),
            self._spent(),
        )

    def _openings(self, games: int) -> Openings:
        config = self._config
        plies = config.evaluator.opening_plies
        return distinct_openings(games // 2, plies, config.rules, self._rng, config.dead_draws)

    def _spent(self) -> int:
        """Simulations since the last report."""
        players = (self._defender, self._challenger, *self._anchors.values())
        before = self._reported_simulations
        self._reported_simulations = sum(player.simulations for player in players)
        return self._reported_simulations - before


def rated_name(step: int) -> str:
    return f"#{step}"


def _step_of(name: str) -> int:
    return int(name.removeprefix("#"))
