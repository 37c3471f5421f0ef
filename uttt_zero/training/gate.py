"""The evaluator's gate: a candidate plays the champion until a sequential test decides."""

from functools import partial
from typing import NamedTuple

import numpy as np

from uttt_zero.arena.batched_match import play_out
from uttt_zero.arena.openings import Openings, distinct_openings
from uttt_zero.arena.statistics import Elo, Sprt, match_elo, tally
from uttt_zero.arrays import Array
from uttt_zero.game.rules import MOVES
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.devices import create_batch_backend
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.search.config import SearchConfig
from uttt_zero.settings import Device
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.games import Games
from uttt_zero.training.sheets import SHEET, note_and_play, pack


class Verdict(NamedTuple):
    promoted: bool
    capped: bool  # the test was still open at the cap on games
    sprt: Sprt
    tally: dict[str, int]
    elo: Elo  # against the champion; biased, because the match stops when it looks clear
    simulations: int
    games: Games  # those that are fit to learn from


class Gate:
    """It remembers nothing between calls, so a new one can take over at any time."""

    def __init__(
        self, config: TrainConfig, device: Device, example: Checkpoint, serial: int
    ) -> None:
        self._config = config
        self._rng = np.random.default_rng([config.seed, 3, serial])
        simulations = config.evaluator.simulations
        # Games of far smaller searches would be many, and would water self-play's down.
        self._teaches = config.gate.learn and 2 * simulations >= config.search.simulations
        search = (
            config.search.model_copy(update={"simulations": simulations})
            if self._teaches
            else SearchConfig(simulations=simulations)
        )
        self._players = [
            BatchedNet(
                create_batch_backend(example.build(), device, config.backend), search, self._rng
            )
            for _ in range(2)
        ]

    def gate(self, candidate: Checkpoint, champion: Checkpoint, sprt: Sprt) -> Verdict:
        """Play rounds until the test decides. At the cap, the likelier hypothesis wins."""
        config, gate = self._config, self._config.gate
        for player, net in zip(self._players, (candidate, champion), strict=True):
            player.backend.load(net.build())
            player.simulations = 0
        plies, pairs = config.evaluator.opening_plies, gate.round_games // 2
        openings = distinct_openings(
            gate.max_games // 2, plies, config.rules, self._rng, config.dead_draws
        )
        scores, rounds, decision = np.empty((0, 2)), [], None
        while not decision and scores.size < gate.max_games:
            more, games = self._play(openings.part(len(scores), len(scores) + pairs), candidate)
            scores = np.vstack([scores, more])
            rounds.append(games)
            decision = sprt.decide(scores)
        promoted = sprt.log_likelihood_ratio(scores) > 0
        return Verdict(
            promoted,
            not decision,
            sprt,
            tally(scores),
            match_elo(scores),
            sum(player.simulations for player in self._players),
            Games.join(rounds) if promoted and self._teaches else Games.none(),
        )

    def _play(self, openings: Openings, candidate: Checkpoint) -> tuple[Array, Games]:
        states = np.repeat(openings.states, 2)
        sheets = np.zeros(len(states), SHEET)
        sheets["moves"] = np.repeat(openings.histories, 2, axis=0)
        sheets["opening_length"] = states["ply"]

        def move(player: BatchedNet, games: Array) -> None:
            result = player.search(states[games])
            note_and_play(states, sheets, games, result, True, np.empty(MOVES, np.int8))

        scores = play_out(states, *(partial(move, player) for player in self._players))
        return scores, pack(states, sheets, candidate.step)
