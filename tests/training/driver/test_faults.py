"""The loop under faults at every kind of call, which a seeded runtime injects."""

import random

import pytest
from helpers import move_lists
from runs import BRIEF, metrics, saved_state, status, stored_games, train

from uttt_zero.base.errors import RunError
from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.training.driver import supervisor
from uttt_zero.training.driver.runtime import Fault

pytestmark = pytest.mark.usefixtures("world")

REAL_REPLY = InlineRuntime.next_reply


def failing(monkeypatch, should_fail):
    def next_reply(self, futures, timeout):
        if futures and any(getattr(a, "value", 0) is None for a in futures[0].args):
            return futures[0], Fault("its batches never came", is_own=False)
        if futures and should_fail(futures[0].name):
            return futures[0], Fault("injected")
        return REAL_REPLY(self, futures, timeout)

    monkeypatch.setattr(InlineRuntime, "next_reply", next_reply)


@pytest.mark.parametrize("seed", range(3))
def test_a_run_ends_whole_whichever_calls_fail(tmp_path, monkeypatch, seed):
    rng, failed = random.Random(seed), []
    chances = {"play": 0.05, "add": 0.05}

    def should_fail(method):
        if fails := method not in failed or rng.random() < chances.get(method, 0.2):
            failed.append(method)
        return fails

    failing(monkeypatch, should_fail)
    summary = train(tmp_path, *BRIEF, "budget.games=200", "faults.restarts=999")
    assert len(set(failed)) == 9
    assert sum(summary["restarts"].values()) == len(failed) == len(metrics(tmp_path, "fault"))
    assert len(set(move_lists(stored_games(tmp_path)))) == summary["games"] == 200
    state = saved_state(tmp_path)
    assert state.counters.step_gated == summary["steps"] == state.counters.learnable * 3 // 512
    assert summary["rating"]["step"] == summary["champion_step"]


@pytest.mark.parametrize(
    ("method", "role"), [("play", "selfplay"), ("train", "learner"), ("judge", "evaluator")]
)
def test_a_fault_that_repeats_ends_the_run_with_its_cause(tmp_path, monkeypatch, method, role):
    failing(monkeypatch, lambda called: called == method)
    with pytest.raises(RunError, match=f"the {role} actor failed more than .*injected"):
        train(tmp_path, *BRIEF, "budget.games=999", "faults.restarts=2")
    assert (status(tmp_path)["state"], status(tmp_path)["restarts"][role]) == ("failed", 2)


@pytest.mark.parametrize(("method", "cause"), [("deal", "not answered"), ("build", "no room")])
@pytest.mark.slow
def test_a_stall_ends_the_run_with_its_cause(tmp_path, monkeypatch, method, cause):
    def next_reply(self, futures, timeout):
        return None if futures[0].name == method else REAL_REPLY(self, futures, timeout)

    monkeypatch.setattr(InlineRuntime, "next_reply", next_reply)
    monkeypatch.setattr(supervisor, "POLL_SECONDS", 0.0005)  # the most that a wait counts
    with pytest.raises(RunError, match=f"stalled: the .* actor has .*{cause}"):
        train(tmp_path, *BRIEF, "budget.games=999", "faults.stall_seconds=0.05")
