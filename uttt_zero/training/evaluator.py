"""The evaluator role: it gates candidates against the champion, and rates champions."""

from typing import NamedTuple

import numpy as np

from uttt_zero.arena.batched_match import play_match
from uttt_zero.arena.openings import Openings, distinct_openings
from uttt_zero.arena.ratings import Result, fit_ratings
from uttt_zero.arena.statistics import Elo, Sprt, match_elo, tally
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.devices import create_backend
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.players.player import BatchPlayer
from uttt_zero.players.spec import load_anchor
from uttt_zero.settings import Device
from uttt_zero.training.config import TrainConfig


class Verdict(NamedTuple):
    promoted: bool
    capped: bool  # the test was still open at the cap on games
    tally: dict[str, int]
    elo: Elo  # against the champion; biased upward, because the match stops when it looks good
    simulations: int


class Rating(NamedTuple):
    step: int
    anchor: str
    tally: dict[str, int]  # against the anchor
    elo: Elo
    curve: dict[int, Elo]  # every champion rated so far, by step, from the same joint fit
    simulations: int


class Evaluator:
    def __init__(self, config: TrainConfig, device: Device, champion: Checkpoint) -> None:
        self._config = config
        self._rng = np.random.default_rng([config.seed, 3])
        self._sprt = Sprt(config.gate.elo0, config.gate.elo1, config.gate.error_rate)
        self._champion = champion
        self._defender, self._challenger = (
            BatchedNet(
                create_backend(champion.build(), device, config.backend),
                config.evaluator.simulations,
                self._rng,
            )
            for _ in range(2)
        )
        self._anchors = {
            spec: load_anchor(spec, int(self._rng.integers(2**63)))
            for spec in config.rating.anchors
        }
        self._results: list[Result] = []
        self._last_rated: Checkpoint | None = None
        self._estimate = min(config.rating.anchors.values())
        self._reported_simulations = 0

    def gate(self, candidate: Checkpoint) -> Verdict:
        """Play rounds until the SPRT decides. At the cap, the likelier hypothesis wins."""
        gate = self._config.gate
        self._challenger.backend.load(candidate.build())
        openings, pairs = self._openings(gate.max_games), gate.round_games // 2
        scores, decision = np.empty((0, 2)), None
        while not decision and scores.size < gate.max_games:
            part = openings.part(len(scores), len(scores) + pairs)
            scores = np.vstack([scores, play_match(self._challenger, self._defender, part)])
            decision = self._sprt.decide(scores)
        promoted = self._sprt.log_likelihood_ratio(scores) > 0
        if promoted:
            self._champion = candidate
            self._defender, self._challenger = self._challenger, self._defender
        return Verdict(promoted, not decision, tally(scores), match_elo(scores), self._spent())

    def rate(self) -> Rating:
        """Play fresh games against the nearest anchor and the last champion rated, and refit."""
        anchors, step = self._config.rating.anchors, self._champion.step
        if self._last_rated is not None and self._last_rated.step != step:
            self._challenger.backend.load(self._last_rated.build())
            self._play_rated(
                _name(self._last_rated.step), self._challenger, self._config.rating.games
            )
            self._estimate = fit_ratings(self._results, anchors)[_name(step)].elo
        anchor = min(anchors, key=lambda spec: abs(anchors[spec] - self._estimate))
        against_anchor = self._play_rated(
            anchor, self._anchors[anchor], self._config.rating.anchor_games
        )
        ratings = fit_ratings(self._results, anchors)
        curve = {int(name[1:]): elo for name, elo in ratings.items() if name not in anchors}
        self._last_rated, self._estimate = self._champion, curve[step].elo
        return Rating(step, anchor, against_anchor, curve[step], curve, self._spent())

    def _play_rated(self, name: str, opponent: BatchPlayer, games: int) -> dict[str, int]:
        scores = play_match(self._defender, opponent, self._openings(games))
        self._results.append(
            Result(_name(self._champion.step), name, scores.size, float(scores.mean()))
        )
        return tally(scores)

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


def _name(step: int) -> str:
    return f"#{step}"
