import math

import pytest
import yaml
from helpers import cli, train_config
from runs import BRIEF, INLINE, metrics, status, train

from uttt_zero.runtime import launch
from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.training.driver import sizing
from uttt_zero.training.driver.sizing import workers_needed
from uttt_zero.training.plan import (
    Machine,
    Plan,
    Sizes,
    first_workers,
    make_plan,
    most_workers,
    simulations_for,
)


def load_of(sizes, batch_size):
    """As measured for the `gated` net, with 2 ms for the workers to exchange gradients."""
    step = 7e-3 + 4e-6 * batch_size / sizes.learner_workers + 2e-3 * (sizes.learner_workers > 1)
    return 2 * sizes.selfplay_actors * 8e5 / sizes.simulations / (batch_size / step)


@pytest.mark.parametrize("batch_size", [2048, 16_384])
@pytest.mark.parametrize("cores", [4, 8, 64, 512])
def test_the_workers_settle_where_self_play_is_busy_or_at_their_most(cores, batch_size):
    config = train_config(f"learner.batch_size={batch_size}")
    most, first = most_workers(config, "cpu", cores), first_workers(config, "cpu", cores)
    sizes = Sizes(cores - first * (first > 1), first, 128)
    for _ in range(5):
        if not sizing.LOW_LOAD <= (load := load_of(sizes, batch_size)) <= 1 / sizing.LEAST_BUSY:
            count = workers_needed(sizes, load, range(1, most + 1))
            sizes = Sizes(cores - count * (count > 1), count, 128)
    assert 1 / load_of(sizes, batch_size) > 0.85 or sizes.learner_workers == most
    assert load_of(sizes, batch_size) > sizing.LOW_LOAD or sizes.learner_workers <= 2


@pytest.mark.parametrize(("cores", "simulations"), [(1, 32), (2, 32), (8, 128)])
def test_the_simulations_follow_the_cores_and_no_setting_of_the_learner(cores, simulations):
    for word in (
        "learner.reuse=1",
        "learner.reuse=8",
        "learner.batch_size=16384",
        f"learner.threads={cores}",
    ):
        config = train_config("experiment=quick", word)
        plan = make_plan(config, [Machine("a", cores, 0, 2**36)], "cpu")
        assert simulations_for(config, plan) == simulations


def test_a_little_waiting_is_a_waste_only_on_many_cores():
    assert [sizing.idles_cores(Sizes(cores, 1, 32), 1.3) for cores in (2, 8)] == [False, True]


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
def test_a_run_keeps_its_simulations_and_warns_if_self_play_waits(tmp_path, monkeypatch):
    words = [word for word in BRIEF if not word.startswith("search.")]
    monkeypatch.setattr(sizing, "LEAST_BUSY", math.inf)  # its seconds are made up
    with pytest.warns(UserWarning, match=r"waits for .* search.simulations to about 6\d"):
        summary = train(tmp_path, *words, "budget.games=200")
    assert (summary["sizes"]["simulations"], metrics(tmp_path, "sizes")) == (16, [])


@pytest.mark.usefixtures("world")
def test_the_cores_choose_the_simulations_once_unless_the_user_does(tmp_path, monkeypatch):
    def stored(folder, cores, *words):
        def on_cores(config, plan):
            return simulations_for(
                config.model_copy(update={"runtime": "ray"}), Plan("cpu", 16, cores=cores)
            )

        monkeypatch.setattr(launch, "simulations_for", on_cores)
        brief = [word for word in BRIEF if not word.startswith(("search.", "evaluator."))]
        done = cli(
            *INLINE, *brief, "selfplay.balanced_cores=2", f"run.dir={tmp_path / folder}", *words
        )
        assert done.returncode == 0, done.stderr
        [path] = (tmp_path / folder).rglob("config.yaml")
        count = yaml.safe_load(path.read_text())["search"]["simulations"]
        assert status(path.parent)["sizes"]["simulations"] == count
        assert ("are not learned" in done.stderr) == (count > 32)
        return count

    assert stored("free", 8, "budget.games=8") == stored("free", 4, "budget.games=16") == 64
    assert stored("branch", 4, "budget.games=8", f"fork={tmp_path}/free") == 64
    assert stored("free", 8, "budget.games=24", "search.simulations=20") == 20
    assert stored("set", 8, "budget.games=8", "search.simulations=16") == 16
    assert (
        stored("sweep", 8, "budget.games=8", "-m")
        == stored("sweep", 2, "budget.games=16", "-m")
        == 64
    )
