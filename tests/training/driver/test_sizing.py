import pytest
from helpers import train_config
from runs import BRIEF, metrics, train

from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.training.driver import sizing
from uttt_zero.training.driver.sizing import balanced
from uttt_zero.training.plan import Sizes, first_workers, most_workers


def load_of(sizes, batch_size):
    """As measured for the `gated` net, with 2 ms for the workers to exchange gradients."""
    step = 7e-3 + 4e-6 * batch_size / sizes.learner_workers + 2e-3 * (sizes.learner_workers > 1)
    return 2 * sizes.selfplay_actors * 8e5 / sizes.simulations / (batch_size / step)


@pytest.mark.parametrize("batch_size", [2048, 16_384])
@pytest.mark.parametrize("cores", [4, 8, 64, 512])
def test_the_sizes_settle_where_self_play_is_busy_with_workers_added_first(cores, batch_size):
    config = train_config(f"learner.batch_size={batch_size}")
    most, first = most_workers(config, "cpu", cores), first_workers(config, "cpu", cores)
    sizes = Sizes(cores - first * (first > 1), first, 32)
    for _ in range(5):
        if not sizing.LOW_LOAD <= (load := load_of(sizes, batch_size)) <= 1 / sizing.LEAST_BUSY:
            sizes = balanced(sizes, load, range(1, most + 1), range(32, 10_000))
    assert 1 / load_of(sizes, batch_size) > 0.85
    assert sizes.simulations == 32 or sizes.learner_workers == most
    assert sizes.simulations == 32 or load_of(sizes, batch_size) > sizing.LOW_LOAD


@pytest.fixture
def slow_learner(world, monkeypatch):
    """Self-play could earn the learner about four times the samples that it can take."""

    def next_reply(self, futures, timeout):
        reply, name = futures[0].run(), futures[0].name
        if name == "play":
            reply = reply._replace(seconds=reply.value.simulations / 16 * 3 / 4)
        elif name == "train":
            reply = reply._replace(seconds=len(futures[0].args[0].value.train.positions))
        return futures[0], reply

    monkeypatch.setattr(InlineRuntime, "next_reply", next_reply)
    monkeypatch.setattr(InlineRuntime, "call_seconds", 1)
    monkeypatch.setattr(sizing, "SECONDS", 0)


@pytest.mark.usefixtures("slow_learner")
def test_a_run_raises_its_simulations_and_says_so_unless_the_user_set_them(tmp_path, capsys):
    words = [word for word in BRIEF if not word.startswith("search.")]
    status = train(tmp_path / "free", *words, "budget.games=200")
    [line] = metrics(tmp_path / "free", "sizes")
    assert 60 < line["sizes/simulations"] == status["sizes"]["simulations"] < 72
    assert status["simulations"] > 40 * status["positions"]
    assert f"1 learner worker and {line['sizes/simulations']} simulations a move, because" in (
        capsys.readouterr().err
    )
    status = train(tmp_path / "set", *words, "budget.games=100", "search.simulations=16")
    assert status["sizes"]["simulations"] == 16
