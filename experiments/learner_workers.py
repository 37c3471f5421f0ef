"""Time the learner's workers: `python experiments/learner_workers.py [KEY=VALUE]`.

The workers and the replay buffer are Ray actors, as in a run. Nothing plays meanwhile.
"""

import statistics
import sys
import time
from functools import partial
from typing import Any

from throughput import config_of, real_games

from uttt_zero.base.hardware import usable_cpus
from uttt_zero.inference.devices import use_threads
from uttt_zero.runtime.local_ray import local_ray
from uttt_zero.training.driver.compiled_run import compile_for_run
from uttt_zero.training.driver.learner_calls import SAMPLES_PER_CALL, STEPS_PER_CALL
from uttt_zero.training.driver.runtime import Reply
from uttt_zero.training.learner import Learner, LearnerState, batch_shares
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Replay
from uttt_zero.training.store.resume import new_state

ROUNDS, CALLS = 9, 2


def main() -> None:
    use_threads(1)
    config, games = config_of(*sys.argv[1:]), real_games(4000)
    net, trace = compile_for_run(config, new_state(config).learner.net)
    size = config.learner.batch_size
    steps = min(STEPS_PER_CALL, SAMPLES_PER_CALL // size)
    with local_ray(usable_cpus(), 0):
        from uttt_zero.runtime.ray_actors import RayRuntime, live_nodes

        runtime = RayRuntime(config, Plan("cpu", 1), live_nodes)

        def answer(future: Any) -> None:
            if not ((ended := runtime.next_reply([future], 300)) and isinstance(ended[1], Reply)):
                sys.exit(f"a call failed: {ended}")

        replay = runtime.spawn("replay", None, "cpu", partial(Replay, config.replay, "standard", 0))
        answer(replay.call(Replay.add, games))
        learners = {}
        for workers in (2**n for n in range(usable_cpus().bit_length())):
            runtime.place_learner(workers)
            build = partial(Learner, config.learner, "cpu", LearnerState(net), trace=trace)
            learners[workers] = runtime.spawn(
                "learner", None, "cpu", partial(build, workers=workers)
            )

        def rate(workers: int) -> float:
            counts, began = [steps * n for n in batch_shares(size, workers)], time.perf_counter()
            deal = partial(replay.hand_over, workers, Replay.deal, counts, size // 2, games.targets)
            for call in [learners[workers].call(Learner.train, deal(), 1.0) for _ in range(CALLS)]:
                answer(call)
            return CALLS * steps * size / (time.perf_counter() - began)

        _, *rounds = [{workers: rate(workers) for workers in learners} for _ in range(1 + ROUNDS)]
    for workers in learners:
        speed = statistics.median(one[workers] for one in rounds)
        gain = statistics.median(one[workers] / one[1] for one in rounds)
        print(f"{workers} workers: {speed:,.0f} samples a second, {gain:.2f} times")


if __name__ == "__main__":
    main()
