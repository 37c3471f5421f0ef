"""The loop's dealings with the evaluator: when to gate a candidate, and when to rate the champion.

Each has an allowance of its own, so that a dear rating never delays a champion.
"""

from functools import partial

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.crew import Crew
from uttt_zero.training.evaluator import Evaluator, Rating, Verdict
from uttt_zero.training.learning import Learning
from uttt_zero.training.plan import Plan
from uttt_zero.training.recorder import Recorder

UNGATED_STEPS = 64  # between champions, with the gate off


class Judging:
    def __init__(self, plan: Plan, crew: Crew, recorder: Recorder, learning: Learning) -> None:
        self._crew, self._recorder, self._learning = crew, recorder, learning
        self._config = config = recorder.config
        self._run, self._counters = recorder.state, recorder.state.counters
        self._evaluator = crew.open(
            "evaluator", lambda serial: (Evaluator, config, plan.device, self._run.champion, serial)
        )
        self._is_gating = self._is_rating = self._has_last_rating = False
        self._ratings_done = self._ratings_due() if self._run.ratings.results else 0

    @property
    def is_ready(self) -> bool:
        return self._evaluator.is_ready

    def order(self) -> None:
        counters = self._counters
        if not self._is_free:
            return
        if self._ratings_due() > self._ratings_done and counters.rating_allowance >= 0:
            self._order_rating(is_last=False)
        elif self._is_gate_due():
            self._order_gate()

    def order_last(self) -> None:
        """Gate the last weights, then rate the champion."""
        if self._counters.steps > self._counters.step_gated:
            self._order_gate()
        elif not self._has_last_rating:
            self._order_rating(is_last=True)

    @property
    def _is_free(self) -> bool:
        return (
            self.is_ready and self._learning.is_ready and not (self._is_gating or self._is_rating)
        )

    def _ratings_due(self) -> int:
        return int(self._recorder.progress.share * self._config.rating.count) + 1

    def _is_gate_due(self) -> bool:
        new_steps = self._counters.steps - self._counters.step_gated
        if not self._config.gate.enabled:
            return new_steps >= UNGATED_STEPS
        return new_steps > 0 and self._counters.gate_allowance >= 0

    def _order_gate(self) -> None:
        self._is_gating = True
        self._learning.fetch_state(then=self._on_candidate, on_lost=self._end_gate)

    def _on_candidate(self) -> None:
        candidate = self._run.learner.net
        self._recorder.add_candidate(candidate)
        if not self._config.gate.enabled:
            self._end_gate()
            self._counters.step_gated = candidate.step
            self._recorder.crown(candidate)
            return
        ticket = self._evaluator.worker.call("gate", candidate, self._run.champion)
        on_verdict = partial(self._on_verdict, candidate)
        self._crew.expect(self._evaluator, ticket, on_verdict, self._end_gate)

    def _on_verdict(self, candidate: Checkpoint, verdict: Verdict) -> None:
        self._end_gate()
        self._counters.step_gated = candidate.step
        self._counters.gate_allowance -= verdict.simulations
        self._recorder.add_verdict(candidate, verdict)
        if verdict.promoted:
            self._recorder.crown(candidate)

    def _end_gate(self) -> None:
        self._is_gating = False

    def _order_rating(self, is_last: bool) -> None:
        self._is_rating = True
        ticket = self._evaluator.worker.call("rate", self._run.champion, self._run.ratings)
        on_rating = partial(self._on_rating, self._ratings_due(), is_last)
        self._crew.expect(self._evaluator, ticket, on_rating, self._end_rating)

    def _on_rating(self, number: int, is_last: bool, rating: Rating) -> None:
        self._end_rating()
        self._ratings_done, self._has_last_rating = number, is_last
        self._counters.rating_allowance -= rating.simulations
        self._recorder.add_rating(rating)

    def _end_rating(self) -> None:
        self._is_rating = False
