"""The training loop. It keeps every role supplied with work, and does none itself.

self-play --games--> replay --batches--> learner --candidates--> evaluator
    ^------------------------- champion ----------------------------'
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.evaluator import Evaluator, Rating, Verdict
from uttt_zero.training.learner import Learner
from uttt_zero.training.plan import Plan
from uttt_zero.training.recorder import Recorder
from uttt_zero.training.replay import Replay
from uttt_zero.training.runtime import Job, Runtime, Ticket, Worker
from uttt_zero.training.selfplay import Played, SelfPlay

STEPS_PER_CALL = 16
# Games end in waves, so the learner may trail by this many positions for each game in play.
LAG_PER_GAME = 30
POLL_SECONDS = 0.25


class _Call(NamedTuple):
    job: Job
    worker: Worker
    on_reply: Callable[[Any], None]


class TrainingLoop:
    def __init__(
        self, config: TrainConfig, plan: Plan, runtime: Runtime, recorder: Recorder
    ) -> None:
        self._config, self._plan, self._runtime, self._recorder = config, plan, runtime, recorder
        self._progress = recorder.progress
        self._champion = first = Checkpoint.untrained(config.model, config.rules, config.seed)
        recorder.add_candidate(first)
        recorder.crown(first)
        self._actors = [
            runtime.spawn("selfplay", SelfPlay, config, plan, actor, first)
            for actor in range(plan.actors)
        ]
        self._replay = runtime.spawn("replay", Replay, config.replay, config.rules, config.seed)
        self._learner = runtime.spawn("learner", Learner, config.learner, plan.device, first)
        self._evaluator = runtime.spawn("evaluator", Evaluator, config, plan.device, first)

        self._calls: dict[Ticket, _Call] = {}
        self._queued: Counter[Worker] = Counter()
        self._step_held = dict.fromkeys(self._actors, first.step)  # of the champion each one has
        self._positions_stored = 0
        self._steps_ordered = 0
        self._step_gated = first.step
        self._ratings = 0
        self._evaluating = False
        self._gate_simulations = self._rating_simulations = 0

    def run(self) -> None:
        self._runtime.wait_until_ready()
        self._recorder.start()
        while self._progress.share < 1:
            self._order_evaluation()
            self._order_steps()
            self._order_games()
            self._take_reply()
        self._settle()
        # The last games of a budget in games are still learned from.
        while self._progress.games == self._config.budget.games and self._order_steps():
            self._settle()
        self._recorder.report()
        if self._steps_ordered > self._step_gated:
            self._order_gate()
            self._settle()
        self._order_rating()
        self._settle()

    # Self-play runs unless the learner is too far behind, or has all the games that it will need.

    def _order_games(self) -> None:
        learner = self._config.learner
        allowed_lag = LAG_PER_GAME * self._plan.games_in_play * learner.reuse / learner.batch_size
        earned = self._steps_earned()
        is_behind = earned - self._steps_ordered > allowed_lag + 2 * STEPS_PER_CALL
        if is_behind or earned == self._config.budget.steps:
            return
        for actor in self._actors:
            while self._queued[actor] < self._runtime.queue_depth:
                news = self._champion if self._step_held[actor] != self._champion.step else None
                self._step_held[actor] = self._champion.step
                self._send(
                    "selfplay", actor, self._on_played, "play", self._runtime.play_seconds, news
                )

    def _on_played(self, played: Played) -> None:
        games, limit = played.games, self._config.budget.games
        if limit is not None:
            games = games.first(limit - self._progress.games)
        self._recorder.add_games(games, played.simulations)
        if games.size:
            self._send("replay", self._replay, self._on_stored, "add", games)

    def _on_stored(self, positions: int) -> None:
        self._positions_stored = max(self._positions_stored, positions)

    # The learner earns its steps from new positions.

    def _steps_earned(self) -> int:
        learner = self._config.learner
        earned = int(self._positions_stored * learner.reuse / learner.batch_size)
        return min(earned, self._config.budget.steps or earned)

    def _order_steps(self) -> bool:
        earned, size = self._steps_earned(), self._config.learner.batch_size
        steps = min(STEPS_PER_CALL, earned - self._steps_ordered)
        is_last = earned == self._config.budget.steps or self._progress.share >= 1
        if steps < (1 if is_last else STEPS_PER_CALL):
            return False
        if self._queued[self._learner] >= self._runtime.queue_depth:
            return False
        self._steps_ordered += steps
        lesson = self._send(
            "replay", self._replay, lambda _: None, "sample", steps * size, size // 2
        )
        on_trained = partial(self._recorder.add_steps, steps)
        self._send("learner", self._learner, on_trained, "train", lesson, self._progress.share)
        return True

    # Gates and ratings each have an allowance, so that a dear rating never delays a champion.

    def _order_evaluation(self) -> None:
        progress, config = self._progress, self._config
        allowance = config.evaluator.share * progress.simulations
        if self._evaluating:
            return
        rating_is_due = progress.share * config.rating.count >= self._ratings
        if rating_is_due and self._rating_simulations <= allowance:
            self._ratings = int(progress.share * config.rating.count) + 1
            self._order_rating()
        elif progress.steps > self._step_gated and self._gate_simulations <= allowance:
            self._order_gate()

    def _order_gate(self) -> None:
        self._evaluating = True
        self._send(
            "learner", self._learner, self._on_candidate, "checkpoint", self._recorder.origin()
        )

    def _on_candidate(self, candidate: Checkpoint) -> None:
        self._step_gated = candidate.step
        self._recorder.add_candidate(candidate)
        on_verdict = partial(self._on_verdict, candidate)
        self._send("evaluator", self._evaluator, on_verdict, "gate", candidate)

    def _on_verdict(self, candidate: Checkpoint, verdict: Verdict) -> None:
        self._evaluating = False
        self._gate_simulations += verdict.simulations
        self._recorder.add_verdict(candidate, verdict)
        if verdict.promoted:
            self._champion = candidate
            self._recorder.crown(candidate)

    def _order_rating(self) -> None:
        self._evaluating = True
        self._send("evaluator", self._evaluator, self._on_rating, "rate")

    def _on_rating(self, rating: Rating) -> None:
        self._evaluating = False
        self._rating_simulations += rating.simulations
        self._recorder.add_rating(rating)

    # Every call is watched, so a role that fails ends the run.

    def _send(
        self,
        job: Job,
        worker: Worker,
        on_reply: Callable[[Any], None],
        method: str,
        *arguments: Any,
    ) -> Ticket:
        ticket = worker.call(method, *arguments)
        self._calls[ticket] = _Call(job, worker, on_reply)
        self._queued[worker] += 1
        return ticket

    def _take_reply(self) -> None:
        if finished := self._runtime.next_reply(list(self._calls), POLL_SECONDS):
            ticket, reply = finished
            call = self._calls.pop(ticket)
            self._queued[call.worker] -= 1
            self._progress.cpu_seconds[call.job] += reply.cpu_seconds
            call.on_reply(reply.value)
        self._recorder.tick()

    def _settle(self) -> None:
        while self._calls:
            self._take_reply()
