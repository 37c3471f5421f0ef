"""The training loop. It keeps every role supplied with work, and does none itself.

self-play --games--> replay --batches--> learner --candidates--> evaluator
    ^------------------------- champion ----------------------------'
"""

from collections.abc import Callable

from uttt_zero.training.crew import Crew
from uttt_zero.training.interrupts import Interrupts
from uttt_zero.training.judging import Judging
from uttt_zero.training.learning import Learning
from uttt_zero.training.plan import Plan
from uttt_zero.training.playing import Playing
from uttt_zero.training.recorder import Recorder
from uttt_zero.training.runtime import Runtime

LAST_ANSWER_SECONDS = 3


class TrainingLoop:
    def __init__(
        self, plan: Plan, runtime: Runtime, recorder: Recorder, interrupts: Interrupts
    ) -> None:
        self._recorder, self._progress = recorder, recorder.progress
        self._crew = crew = Crew(
            runtime,
            recorder.config.faults,
            interrupts,
            recorder.start_number,
            recorder.add_work,
            recorder.add_fault,
        )
        self._learning = Learning(plan, crew, recorder, paced=runtime.call_seconds > 0)
        self._playing = Playing(runtime, crew, recorder, self._learning)
        self._judging = Judging(plan, crew, recorder, self._learning, self._playing)

    def run(self) -> None:
        try:
            self._wait_until_ready()
            while self._progress.share < 1:
                self._judging.order()
                self._learning.order()
                self._playing.order()
                self._take_reply()
            self._finish()
        except KeyboardInterrupt:
            self._recorder.save()  # first, in case Ray is going down too
            self._learning.take_last_state(LAST_ANSWER_SECONDS)
            raise

    def _wait_until_ready(self) -> None:
        self._playing.fill_seats()
        while not (self._playing.is_ready and self._learning.is_ready and self._judging.is_ready):
            self._crew.take_reply()
            self._playing.fill_seats()
        self._recorder.start()

    def _finish(self) -> None:
        self._playing.stop()
        self._drain(self._learning.order)
        self._recorder.report()
        self._drain(self._order_last_judgement)

    def _order_last_judgement(self) -> None:
        self._learning.order()  # a learner that was replaced has steps to take again
        if not self._crew.is_busy:
            self._judging.order_last()

    def _drain(self, order: Callable[[], None]) -> None:
        """Go on until there is nothing more to order, and nothing under way."""
        order()
        while self._crew.is_busy:
            self._take_reply()
            order()

    def _take_reply(self) -> None:
        self._crew.take_reply()
        self._recorder.tick()
