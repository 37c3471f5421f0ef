"""The loop's dealings with the evaluator: when to gate a candidate, and when to rate the champion.

Each has an actor and an allowance of its own, so that a dear rating never delays a champion.
"""

from functools import partial

from uttt_zero.arena.statistics import Sprt
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.crew import Crew, Post
from uttt_zero.training.device_check import on_checked_device
from uttt_zero.training.gate import Gate, Verdict
from uttt_zero.training.learning import Learning
from uttt_zero.training.plan import Plan
from uttt_zero.training.playing import Playing
from uttt_zero.training.rating import Rater, Rating
from uttt_zero.training.recorder import Recorder

UNGATED_STEPS = 64  # between champions, with the gate off


class Judging:
    def __init__(
        self, plan: Plan, crew: Crew, recorder: Recorder, learning: Learning, playing: Playing
    ) -> None:
        self._crew, self._recorder = crew, recorder
        self._learning, self._playing = learning, playing
        self._config = config = recorder.config
        self._run, self._counters = recorder.state, recorder.state.counters

        def open_post(role: type[Gate | Rater]) -> Post:
            build = on_checked_device(role, config, plan.device)
            return crew.open(
                "evaluator", lambda serial: (build, config, plan.device, self._run.champion, serial)
            )

        self._gate = open_post(Gate) if config.gate.enabled else None
        self._rater = open_post(Rater)
        self._is_gating = self._has_last_rating = False
        self._ratings_done = self._ratings_due() if self._run.ratings.results else 0

    @property
    def is_ready(self) -> bool:
        return self._rater.is_ready and self._is_gate_ready

    def order(self) -> None:
        is_rating_due = self._ratings_due() > self._ratings_done
        if is_rating_due and self._counters.rating_allowance >= 0 and not self._rater.queued:
            self._order_rating(is_last=False)
        if self._is_gate_due() and self._is_gate_ready and self._learning.is_ready:
            self._order_gate(expects_gain=self._is_improving())

    def order_last(self) -> None:
        """Gate the last weights, which the falling rate should have made the best. Then rate."""
        if self._counters.steps > self._counters.step_gated:
            self._order_gate(expects_gain=True)
        elif not self._has_last_rating:
            self._order_rating(is_last=True)

    @property
    def _is_gate_ready(self) -> bool:
        return self._gate is None or self._gate.is_ready

    def _ratings_due(self) -> int:
        return int(self._recorder.progress.share * self._config.rating.count) + 1

    def _is_gate_due(self) -> bool:
        new_steps = 0 if self._is_gating else self._counters.steps - self._counters.step_gated
        if self._gate is None:
            return new_steps >= UNGATED_STEPS
        return new_steps > 0 and self._counters.gate_allowance >= 0

    def _is_improving(self) -> bool:
        """The last candidate passed. Small losses could add up so, but a rating would show it."""
        return self._run.champion.step == self._counters.step_gated and self._run.ratings.is_rising

    def _order_gate(self, expects_gain: bool) -> None:
        gate, self._is_gating = self._config.gate, True
        bounds = (-gate.margin, 0.0) if expects_gain and gate.margin else (gate.elo0, gate.elo1)
        on_candidate = partial(self._on_candidate, Sprt(*bounds, gate.error_rate))
        self._learning.fetch_state(then=on_candidate, on_lost=self._end_gate)

    def _on_candidate(self, sprt: Sprt) -> None:
        candidate = self._run.learner.net
        self._recorder.add_candidate(candidate)
        if self._gate is None:
            self._end_gate()
            self._counters.step_gated = candidate.step
            self._recorder.crown(candidate)
            return
        ticket = self._gate.worker.call("gate", candidate, self._run.champion, sprt)
        self._crew.expect(self._gate, ticket, partial(self._on_verdict, candidate), self._end_gate)

    def _on_verdict(self, candidate: Checkpoint, verdict: Verdict) -> None:
        self._end_gate()
        self._counters.step_gated = candidate.step
        self._counters.gate_allowance -= verdict.simulations
        self._recorder.add_verdict(candidate, verdict)
        if verdict.promoted:
            self._recorder.crown(candidate)
        self._playing.add_gate_games(verdict.games)

    def _end_gate(self) -> None:
        self._is_gating = False

    def _order_rating(self, is_last: bool) -> None:
        champion = self._run.champion
        ticket = self._rater.worker.call("rate", champion, self._run.ratings)
        on_rating = partial(self._on_rating, champion, self._ratings_due(), is_last)
        self._crew.expect(self._rater, ticket, on_rating)

    def _on_rating(self, rated: Checkpoint, number: int, is_last: bool, rating: Rating) -> None:
        self._ratings_done, self._has_last_rating = number, is_last
        self._counters.rating_allowance -= rating.simulations
        self._recorder.add_rating(rated, rating)
