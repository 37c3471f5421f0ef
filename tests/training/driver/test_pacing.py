import pytest
from runs import BRIEF, metrics, saved_state, train

from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.training.driver import learner_calls

pytestmark = pytest.mark.slow


def test_a_budget_too_small_to_learn_from_still_ends_well(tmp_path):
    status = train(tmp_path, *BRIEF, "budget.minutes=0.000001")
    assert (status["state"], status["steps"], status["champion_step"]) == ("finished", 0, 0)


def test_a_budget_in_cpu_time_counts_every_role(tmp_path):
    assert train(tmp_path, *BRIEF, "budget.cpu_minutes=0.02")["state"] == "finished"
    assert 1.2 <= sum(saved_state(tmp_path).counters.cpu_seconds.values()) < 2.4


def test_self_play_waits_for_a_slow_learner(tmp_path, monkeypatch):
    def learner_last(self, futures, timeout):
        future = min(futures, key=lambda future: future.name == "train")
        return future, future.run()

    monkeypatch.setattr(InlineRuntime, "next_reply", learner_last)
    settings = ["budget.games=500", "search.simulations=2", "run.report_seconds=1e-9"]
    status = train(tmp_path, *BRIEF, *settings)
    lags = [line["positions"] * 3 / 512 - line["steps"] for line in metrics(tmp_path, "progress")]
    assert status["steps"] > 120
    assert 32 < max(lags) < 64


def test_self_play_waits_for_a_slow_buffer(tmp_path, monkeypatch):
    waiting = []

    def buffer_last(self, futures, timeout):
        waiting.append(sum(t.args[0].size for t in futures if t.name == "add"))
        future = min(futures, key=lambda future: future.name == "add")
        return future, future.run()

    monkeypatch.setattr(InlineRuntime, "next_reply", buffer_last)
    monkeypatch.setattr(learner_calls, "MOST_GAMES_UNDER_WAY", 20)
    train(tmp_path, *BRIEF, "budget.games=100", "learner.reuse=0.001")
    assert 20 < max(waiting) <= 20 + 16


def test_a_dear_rating_does_not_hold_up_the_gates(tmp_path):
    dear_anchor = ["~rating.anchors", "+rating.anchors={uct@9999:0}"]
    status = train(tmp_path, *BRIEF, *dear_anchor, "budget.games=150")
    assert status["gates"] > 2
