import pytest
from runs import BRIEF, metrics, saved_state, train

from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.training.driver import learner_calls

pytestmark = pytest.mark.usefixtures("world")


@pytest.mark.parametrize(
    "words", ["budget.minutes=1e-6", "budget.games=9 learner.batch_size=65536"]
)
def test_a_budget_too_small_to_learn_from_ends_well_and_says_so(tmp_path, capsys, words):
    status = train(tmp_path, *BRIEF, *words.split())
    assert (status["state"], status["steps"], status["champion_step"]) == ("finished", 0, 0)
    assert "nothing was learned. Try a lower learner.batch_size" in capsys.readouterr().out


def test_a_large_batch_takes_its_steps_as_the_games_come(tmp_path):
    words = ["learner.batch_size=65536", "learner.reuse=40", "run.report_seconds=1e-9"]
    train(tmp_path, *BRIEF, *words, "budget.games=120")
    assert next(line["games"] for line in metrics(tmp_path, "progress") if line["steps"]) < 100


def test_a_budget_in_cpu_time_counts_every_role(tmp_path, monkeypatch):
    def a_second_each(self, futures, timeout):
        return futures[0], futures[0].run()._replace(cpu_seconds=1)

    monkeypatch.setattr(InlineRuntime, "next_reply", a_second_each)
    assert train(tmp_path, *BRIEF, "budget.cpu_minutes=1")["state"] == "finished"
    spent = saved_state(tmp_path).counters.cpu_seconds
    assert 60 <= sum(spent.values()) < 72
    assert all(spent.values())


def test_self_play_waits_for_a_slow_learner(tmp_path, monkeypatch):
    def learner_last(self, futures, timeout):
        future = min(futures, key=lambda future: future.name == "train")
        return future, future.run()

    monkeypatch.setattr(InlineRuntime, "next_reply", learner_last)
    settings = ["budget.games=500", "run.report_seconds=1e-9"]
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
    assert 20 < max(waiting) <= 20 + 4


def test_a_dear_rating_does_not_hold_up_the_gates(tmp_path):
    train(tmp_path, *BRIEF, "rating.anchor_games=2000", "budget.games=300")
    assert len(metrics(tmp_path, "rating")) == 2
    assert sum(not gate["final"] for gate in metrics(tmp_path, "gate")) > 2
