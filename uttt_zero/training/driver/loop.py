"""The training loop. It keeps every role supplied with work, and does none itself.

self-play --games--> replay --batches--> learner --candidates--> evaluator
    ^------------------------- champion ----------------------------'
"""

from collections.abc import Callable

from uttt_zero.training.driver.evaluator_calls import EvaluatorCalls
from uttt_zero.training.driver.interrupts import Interrupts
from uttt_zero.training.driver.learner_calls import LearnerCalls
from uttt_zero.training.driver.ledger import Ledger
from uttt_zero.training.driver.preflight import warm_kernels
from uttt_zero.training.driver.runtime import Runtime
from uttt_zero.training.driver.selfplay_calls import SelfPlayCalls
from uttt_zero.training.driver.sizing import Sizing
from uttt_zero.training.driver.supervisor import Supervisor

LAST_ANSWER_SECONDS = 3


class TrainingLoop:
    def __init__(self, ledger: Ledger, runtime: Runtime, interrupts: Interrupts) -> None:
        self._ledger, self._interrupts = ledger, interrupts
        self._supervisor = supervisor = Supervisor(ledger, runtime, interrupts)
        self._learner = LearnerCalls(ledger, supervisor)
        self._selfplay = SelfPlayCalls(ledger, supervisor, self._learner)
        self._evaluator = EvaluatorCalls(ledger, supervisor, self._learner, self._selfplay)
        self._sizing = Sizing(ledger, runtime, self._learner, self._selfplay)

    def run(self) -> bool:
        """Return True at the end of the budget, or False when a schedule calls for new roles."""
        try:
            self._wait_until_ready()
            while self._ledger.share < 1:
                if not self._follow_schedules():
                    self._retire()
                    return False
                self._evaluator.order()
                self._learner.order()
                self._selfplay.order()
                self._sizing.order()
                self._take_reply()
            self._finish()
        except KeyboardInterrupt:
            self._ledger.save()  # save first, in case Ray is going down too
            self._learner.take_last_state(LAST_ANSWER_SECONDS)
            raise
        return True

    def _follow_schedules(self) -> bool:
        """Apply the scheduled changes, or return False if they need new actors.

        Only the number of simulations can change in place, because it is sent with each call.
        """
        ledger = self._ledger
        if (due := ledger.config_due) is ledger.config:
            return True
        if due != ledger.config.changed("search", simulations=due.search.simulations):
            return False
        ledger.follow_schedules(due, ledger.plan)
        return True

    def _retire(self) -> None:
        self._selfplay.stop()
        self._drain(lambda: None)
        self._learner.fetch_state().then(self._ledger.keep_learner)
        self._drain(lambda: None)
        self._supervisor.close_all()
        self._ledger.rewind_to_learner()
        self._ledger.stop_clock()

    def _wait_until_ready(self) -> None:
        self._selfplay.place_actors()
        with self._interrupts.allowed():
            # Compile the kernels while the actors' processes start.
            warm_kernels(self._ledger.config, self._ledger.state.champion)
        while not (self._selfplay.is_ready and self._learner.is_ready and self._evaluator.is_ready):
            self._supervisor.take_reply()
            self._selfplay.place_actors()
        self._ledger.start_clock()

    def _finish(self) -> None:
        self._selfplay.stop()
        self._drain(self._learner.order)
        self._ledger.report()
        self._drain(self._order_last_evaluation)

    def _order_last_evaluation(self) -> None:
        self._learner.order()  # a learner that was replaced has steps to take again
        if not self._supervisor.is_busy:
            self._evaluator.order_last()

    def _drain(self, order: Callable[[], None]) -> None:
        """Call `order` and take replies until no call is left in flight."""
        order()
        while self._supervisor.is_busy:
            self._take_reply()
            order()

    def _take_reply(self) -> None:
        self._supervisor.take_reply()
        self._ledger.tick()
