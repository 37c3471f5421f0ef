import pytest
from helpers import cli
from runs import BRIEF, INLINE, assert_whole, go_on, metrics, saved_state, train

from uttt_zero import load_run
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.store.run_folder import RunFolder

pytestmark = pytest.mark.usefixtures("world")
EVERY_LINE = "run.report_seconds=1e-9"


def test_keys_change_at_their_share_of_the_budget_and_a_resume_follows_them(tmp_path, capsys):
    words = ["schedules={search.simulations: {0: 10, 0.5: 40}, learner.batch_size: {0.75: 64}}"]
    status = train(tmp_path, *BRIEF, *words, "budget.games=160", EVERY_LINE)
    first, second = metrics(tmp_path, "schedule")
    assert (first["games"], first["changes"]) == (80, "search.simulations from 10 to 40")
    assert (second["games"], second["changes"]) == (120, "learner.batch_size from 512 to 64")
    late = status["positions"] - first["positions"]
    assert status["simulations"] == 10 * first["positions"] + 40 * late
    samples = 512 * second["steps"] + 64 * (status["steps"] - second["steps"])
    assert saved_state(tmp_path).counters.samples == samples > 2.8 * status["positions"]
    assert "Changed search.simulations from 10 to 40, as scheduled." in capsys.readouterr().err
    assert_whole(tmp_path)
    assert load_run(tmp_path).config["learner"]["batch_size"] == 512
    assert go_on(tmp_path, "budget.games=170")["sizes"]["simulations"] == 40
    later = go_on(tmp_path, "budget.games=180", "schedules.search.simulations={0.1: 20}")
    assert later["sizes"]["simulations"] == 20
    assert go_on(tmp_path, "budget.games=190", "search.simulations=7")["sizes"]["simulations"] == 7
    assert [*load_run(tmp_path).config["schedules"]] == ["learner.batch_size"]
    go_on(tmp_path, "budget.games=200", "schedules={}")
    assert load_run(tmp_path).config["schedules"] == {}


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("model.width: {0.5: 8}", "its weights have that shape"),
        ("device: {0.5: cpu}", "stop and resume instead"),
        ("search.simulation: {0.5: 8}", "search.simulation: no such key"),
        ("serch.simulations: {0.5: 8}", "serch: no such key"),
        ("search.simulations: {0.5: 0}", "from 0.5 of the budget on: search.simulations=0"),
        ("search.simulations: {50: 8}", "less than 1"),
        ("selfplay.starts: {0.5: nowhere.txt}", "cannot read nowhere.txt"),
        ("selfplay.actors: {0.5: 999}", "selfplay.actors=999, but the cores have room for"),
    ],
)
def test_a_bad_stage_is_refused_before_the_run_starts(tmp_path, schedule, cause):
    words = f"schedules={{{schedule}}}".split()  # as a shell leaves it, without quotes
    done = cli(*INLINE, "budget.games=9", f"run.dir={tmp_path}/run", *words)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("unit", "limit"), [("samples", 5000), ("simulations", 9000)])
def test_a_budget_in_samples_or_simulations_ends_the_run(tmp_path, unit, limit):
    assert train(tmp_path, *BRIEF, f"budget.{unit}={limit}")["state"] == "finished"
    assert limit <= getattr(saved_state(tmp_path).counters, unit) < limit + 1500


def test_a_rating_line_has_the_games_of_the_rated_net(tmp_path):
    train(tmp_path, *BRIEF, "budget.games=200", "rating.count=4")
    ratings, tests = metrics(tmp_path, "rating"), metrics(tmp_path, "test")
    nets = [Checkpoint.load(RunFolder(tmp_path).checkpoint(line["champion"])) for line in ratings]
    assert [line["games"] for line in ratings] == [net.origin.get("games", 0) for net in nets]
    assert ratings[1]["games"] < 50 <= ratings[-1]["games"]  # it is rated at 50 games
    assert [line["games"] for line in tests] == [line["games"] for line in ratings]
