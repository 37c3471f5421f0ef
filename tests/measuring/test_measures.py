"""`evaluate` and `ladder`."""

import json

import numpy as np
import pytest
import torch
from helpers import RULES, cli, simulated_scores, untrained
from runs import BRIEF, train

from uttt_zero import InputError, evaluate, ladder, load_net
from uttt_zero.arena.statistics import MISFIT_ELO, MatchResult, fit_ratings
from uttt_zero.measuring.ladder import plot_ratings
from uttt_zero.training.evaluator import load_frozen_set


@pytest.mark.parametrize("rules", RULES)
def test_the_score_is_that_of_torch_and_a_trained_net_beats_an_untrained_one(rules, tmp_path):
    score = json.loads(cli("evaluate", f"rules={rules}", "format=json").stdout)
    frozen = load_frozen_set(rules)
    early = frozen.plies < 20
    with torch.no_grad():
        logits, wdl = load_net(rules=rules)(torch.tensor(frozen.positions[early]).long())
    error = np.mean((wdl.softmax(1).numpy() @ [1, 0, -1] - frozen.values[early]) ** 2)
    legal, best = (
        np.unpackbits(bits[early], axis=1)[:, :81] for bits in (frozen.legal, frozen.best)
    )
    hits = best[np.arange(len(best)), (logits.numpy() - 1e9 * (1 - legal)).argmax(1)]
    assert score["phases"]["opening"]["value_error"] == pytest.approx(error, rel=1e-3)
    agreement = hits[best.sum(1) < legal.sum(1)].mean()
    assert score["phases"]["opening"]["policy_agreement"] == pytest.approx(agreement, abs=2e-3)
    assert score["positions"] == 20_000
    assert min(phase["positions"] for phase in score["phases"].values()) > 3000
    assert set(frozen.values[frozen.is_solved]) == {-1, 0, 1}
    untrained(rules=rules).save(tmp_path / "net")
    blank = evaluate(tmp_path / "net")
    assert blank["rules"] == rules
    assert blank["value_error"] > 1.5 * score["value_error"]
    assert blank["policy_agreement"] < score["policy_agreement"] - 0.2


def test_a_misfit_keeps_the_intervals_true_when_matches_are_off_the_scale():
    rng, covered = np.random.default_rng(0), {0: 0, MISFIT_ELO: 0}
    for _ in range(60):
        scores = simulated_scores(rng, 50 + rng.normal(0, MISFIT_ELO), 4000)
        for misfit in covered:
            fit = fit_ratings([MatchResult("a", "b", 8000, scores.mean())], {"b": 0}, misfit)
            covered[misfit] += fit["a"].elo_low < 50 < fit["a"].elo_high
    assert covered[0] < 35 < 53 < covered[MISFIT_ELO]


def test_with_no_rating_given_the_mean_is_0_and_no_interval_is_empty():
    results = [MatchResult("a", "b", 1000, 0.64), MatchResult("b", "c", 1000, 0.64)]
    a, b, c = fit_ratings(results, {}).values()
    assert (a.elo, b.elo, c.elo) == pytest.approx((100, 0, -100), abs=1)
    assert a.elo_high - a.elo == pytest.approx(c.elo_high - c.elo, rel=0.01)
    assert 0 < b.elo_high - b.elo < a.elo_high - a.elo


@pytest.mark.slow
def test_a_ladder_rates_checkpoints_of_a_run_beside_a_shipped_net(tmp_path):
    status = train(run := tmp_path / "my run", *BRIEF, "budget.steps=80", "gate.enabled=false")
    words = "checkpoints=3", "games=10", "move=2", "workers=1", f"out={tmp_path}/elo.png"
    done = cli("ladder", run, "net-quick", *words, "format=json")
    *own, shipped = json.loads(done.stdout)["checkpoints"]
    assert [row["run"] for row in own] == [str(run)] * len(own)
    assert own[-1]["step"] == status["champion_step"]
    for row in own[1:]:
        assert row["samples"] == 512 * row["step"]
        assert all(row[key] >= own[0][key] > 0 for key in ("cpu_seconds", "games", "simulations"))
    assert shipped["elo"] > max(row["elo_high"] for row in own)
    assert min(row["elo"] for row in own) == 0
    assert shipped["cpu_seconds"] is None
    assert (tmp_path / "elo.png").read_bytes().startswith(b"\x89PNG")


def test_a_checkpoint_with_no_compute_to_plot_is_a_level_line():
    points = [("a", 0, 70), ("a", 10, 40), ("a", 20, 90), ("old", None, 0)]
    rows = [
        {"run": run, "cpu_seconds": seconds, "elo": elo, "elo_high": elo + 20}
        for run, seconds, elo in points
    ]
    [axes] = plot_ratings(rows, "cpu_seconds", "16").axes
    levels = {text.get_text(): text.get_position()[1] for text in axes.texts}
    assert levels == {"a at its start": 70, "old": 0}
    assert [list(line.get_ydata()) for line in axes.lines] == [[40, 90], [70, 70], [0, 0]]


def test_in_a_ladder_net_is_the_one_for_the_others_rules(tmp_path):
    report = ladder(
        ["net", "net-codingame-1"],
        games=2,
        move=0,
        workers=1,
        out=tmp_path / "a.pdf",
        against="games",
    )
    assert report["checkpoints"][0]["checkpoint"].endswith("net-codingame.safetensors")
    assert (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("runs", "cause"),
    [
        ([], "name one run"),
        (["nowhere"], "no run folder"),
        (["net"], "2 to 200"),
        (["net-quick", "net-codingame"], "different rules"),
    ],
)
def test_a_ladder_that_cannot_be_played_is_refused(runs, cause):
    with pytest.raises(InputError, match=cause):
        ladder(runs)
