"""The loop's dealings with the replay buffer and the learner, which earns its steps from games."""

from collections import deque
from collections.abc import Callable
from functools import partial

from uttt_zero.training.crew import Crew
from uttt_zero.training.device_check import on_checked_device
from uttt_zero.training.games import Games
from uttt_zero.training.learner import Learner, LearnerState, Trained
from uttt_zero.training.plan import Plan
from uttt_zero.training.recorder import Recorder
from uttt_zero.training.replay import Replay, window_size

STEPS_PER_CALL = 16
LONGEST_CALL_SECONDS = 1.5  # a slow net gets fewer steps a call, so that it can be stopped soon
MOST_GAMES_UNDER_WAY = 20_000  # to the buffer; beyond that, self-play waits
STATE_SECONDS = 3  # between copies of the learner's state, from which a new learner would go on


class Learning:
    def __init__(self, plan: Plan, crew: Crew, recorder: Recorder, paced: bool) -> None:
        self._crew, self._recorder, self._paced = crew, recorder, paced
        self._config = config = recorder.config
        self._run, self._counters = recorder.state, recorder.state.counters
        self._backlog: deque[tuple[int, Games]] = deque()  # for a new buffer, by first game
        self._steps_under_way = self._games_under_way = 0
        self._steps_per_call = 1 if paced else STEPS_PER_CALL
        self._state_asked_at = self._counters.seconds
        self._replay = crew.open(
            "replay",
            lambda serial: (Replay, config.replay, config.rules, [config.seed, 2, serial]),
            on_restart=self._refill,
        )
        build = on_checked_device(Learner, config, plan.device)
        self._learner = crew.open(
            "learner",
            lambda _: (build, config.learner, plan.device, self._run.learner),
            on_restart=self._run.rewind_to_learner,
        )
        self._refill()

    @property
    def is_ready(self) -> bool:
        return self._replay.is_ready and self._learner.is_ready

    def add_games(self, first: int, games: Games) -> None:
        self._backlog.append((first, games))
        if len(self._backlog) == 1 and self._replay.is_ready:
            self._send_games()

    def wants_games(self, allowed_lag: int) -> bool:
        """`allowed_lag` is in positions."""
        learner, owed = self._config.learner, self._steps_owed()
        slack = allowed_lag * learner.reuse / learner.batch_size + 2 * STEPS_PER_CALL
        is_stored = not self._backlog and self._games_under_way <= MOST_GAMES_UNDER_WAY
        return is_stored and owed <= slack and owed < self._steps_left()

    def order(self) -> None:
        shares = self._recorder.progress.shares()
        # The last games of a budget in games are still learned from, but time is time.
        if max(shares.get(unit, 0) for unit in ("minutes", "cpu_minutes")) >= 1:
            return
        while self._backlog and self._crew.has_room(self._replay):
            self._send_games()
        while self.is_ready and not self._backlog and self._crew.has_room(self._learner):
            owed, left = self._steps_owed(), self._steps_left()
            steps = int(min(self._steps_per_call, owed, left))
            is_last = owed >= left or max(shares.values()) >= 1
            if steps < (1 if is_last else self._steps_per_call):
                return
            self._order_steps(steps)

    def fetch_state(self, then: Callable[[], None], on_lost: Callable[[], None]) -> None:
        def on_state(state: LearnerState) -> None:
            self._recorder.keep_learner(state)
            then()

        self._crew.expect(self._learner, self._learner.worker.call("state"), on_state, on_lost)

    def take_last_state(self, seconds: float) -> None:
        if state := self._crew.last_answer(self._learner, "state", seconds):
            self._recorder.keep_learner(state)

    def _steps_owed(self) -> int:
        unspent = self._counters.samples_earned - self._counters.samples
        return int(unspent / self._config.learner.batch_size) - self._steps_under_way

    def _steps_left(self) -> float:
        limit = self._config.budget.steps or float("inf")
        return limit - self._counters.steps - self._steps_under_way

    def _refill(self) -> None:
        """A new buffer is empty, and the newest games are on disk."""
        self._backlog = deque(self._recorder.archive.newest())
        if not self._backlog:
            self._counters.samples_earned = self._counters.samples

    def _send_games(self) -> None:
        first, games = self._backlog.popleft()
        self._games_under_way += games.size

        def on_ended(*_: None) -> None:
            self._games_under_way -= games.size

        ticket = self._replay.worker.call("add", games, first)
        self._crew.expect(self._replay, ticket, on_ended, on_ended)

    def _order_steps(self, steps: int) -> None:
        size, seconds = self._config.learner.batch_size, self._counters.seconds
        window = window_size(self._config.replay, self._counters.learnable)
        lesson = self._replay.worker.hand_over("sample", steps * size, size // 2, window)
        self._crew.expect(self._replay, lesson)
        # It rides on a lesson, for a call of its own would let the clock change the order of calls.
        if with_state := seconds - self._state_asked_at >= STATE_SECONDS:
            self._state_asked_at = seconds
        share = self._recorder.progress.share
        ticket = self._learner.worker.call("train", lesson, share, with_state)
        self._steps_under_way += steps
        self._crew.expect(
            self._learner, ticket, partial(self._on_trained, steps), partial(self._on_ended, steps)
        )

    def _on_ended(self, steps: int) -> None:
        self._steps_under_way -= steps

    def _on_trained(self, steps: int, trained: Trained) -> None:
        self._on_ended(steps)
        self._recorder.add_steps(steps, trained.figures)
        if trained.state:
            self._recorder.keep_learner(trained.state)
        if self._paced:
            fitting = int(LONGEST_CALL_SECONDS * steps / self._learner.last_call_seconds)
            self._steps_per_call = min(max(1, fitting), STEPS_PER_CALL)
