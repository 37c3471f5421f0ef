"""Shared weights, restarts, the endgame ruler, and the tool that compares recipes."""

import json

import compare
import numpy as np
import pytest
import torch
from comparison_report import Match, summarise
from helpers import RULES, move_lists, play_games, random_game, solve, train_config, untrained

from uttt_zero import load_net, parse_position
from uttt_zero.cli.main import run
from uttt_zero.game.position import states_of
from uttt_zero.game.symmetry import MOVE_IMAGE
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.search.endgame import empty_cells_left
from uttt_zero.training.endgames import EndgameSuite, suite_path
from uttt_zero.training.learner import Learner, LearnerState
from uttt_zero.training.replay import Replay


@pytest.fixture(scope="module")
def lesson():
    replay = Replay(train_config().replay, "standard", 0)
    replay.add(play_games(train_config(), 12))
    return replay.sample(16 * 64, 64, window=9999)


def trained(lesson, net):
    config = train_config("learner.batch_size=64", "learner.learning_rate=0.02")
    learner = Learner(config.learner, "cpu", LearnerState(net))
    return [learner.train(lesson, 0, with_state=True).state for _ in range(3)][-1]


@torch.no_grad()
def asymmetry(net):
    game = random_game(0)[:-1]
    images = [
        net(torch.tensor(np.array([p.transformed(s).encode() for p in game]))) for s in range(8)
    ]
    outputs = [
        torch.cat([logits[:, MOVE_IMAGE[s].tolist()], wdl], 1)
        for s, (logits, wdl) in enumerate(images)
    ]
    return max((one - outputs[0]).abs().max().item() for one in outputs)


@pytest.mark.parametrize("sizes", [{}, {"width": 37, "features": 5, "encoder_width": 7}])
def test_a_symmetric_net_stays_so_as_it_learns(lesson, sizes):
    def after_training(symmetric):
        model = untrained("symmetric").model | sizes | {"symmetric": symmetric}
        return trained(lesson, Checkpoint.untrained(model, "standard", 0)).net.build()

    assert asymmetry(after_training(True)) < 1e-3 < 0.1 < asymmetry(after_training(False))


def test_a_policy_temperature_takes_that_root_of_the_target():
    games = play_games(train_config(), 4)

    def roots(temperature):
        replay = Replay(
            train_config(f"replay.policy_temperature={temperature}").replay, "standard", 0
        )
        replay.add(games)
        return replay.sample(200, 0, window=9999).train.policies.astype(float) - 1

    plain, soft = roots(1), roots(2)
    is_legal = plain >= 0
    assert np.array_equal(is_legal, soft >= 0)
    np.testing.assert_allclose(soft[is_legal], np.sqrt(254 * plain[is_legal]), atol=0.5)


def test_a_state_in_which_adamw_trained_the_whole_encoder_goes_on(lesson):
    state, name = trained(lesson, untrained("symmetric")), "encoder.layers.2.weight"
    earlier = dict(state.optimizer)
    earlier[f"adamw/exp_avg/{name}"] = earlier.pop(f"muon/momentum/{name}")
    config = train_config("learner.batch_size=64").learner
    learner = Learner(config, "cpu", LearnerState(state.net, earlier))
    later = learner.train(lesson, 0, with_state=True).state
    assert later.optimizer.keys() == state.optimizer.keys()
    assert not np.array_equal(later.net.weights[name], state.net.weights[name])


def test_a_restarted_game_begins_like_an_earlier_one_and_learns_only_its_own_moves():
    games = play_games(train_config("selfplay.restart_share=0.5"), 100)
    played, restarted = move_lists(games), np.flatnonzero(games.opening_lengths >= 8)
    assert 25 < len(restarted) < 60
    for i in restarted:
        given = int(games.opening_lengths[i])
        assert any(earlier[:given] == played[i][:given] for earlier in played[:i])
        assert games.part(i, i + 1).is_target.argmax() == given


@pytest.mark.parametrize("rules", RULES)
def test_the_endgame_suites_are_balanced_and_plain_minimax_agrees(rules):
    lines = [json.loads(line) for line in suite_path(rules).read_text().splitlines()]
    assert np.bincount([1 + line["value"] for line in lines]).tolist() == [200] * 3
    assert len({line["position"] for line in lines}) == 600
    positions = [parse_position(line["position"], rules=rules) for line in lines]
    sizes = [empty_cells_left(states_of(position)) for position in positions]
    for index in np.argsort(sizes, kind="stable")[:4]:
        position, line = positions[index], lines[index]
        best = [m for m in position.legal_moves if solve(position.play(m)) == -line["value"]]
        assert (solve(position), best) == (line["value"], line["best"])


def test_the_ruler_tells_a_trained_net_from_chance():
    suite = EndgameSuite("standard")
    good, chance = suite.score(load_net()), suite.score(untrained().build())
    assert good["endgames/result"] > 0.6 > 0.4 > chance["endgames/result"] > 0.26
    assert good["endgames/move"] > chance["endgames/move"] + 0.15


def test_a_report_rates_each_variant_over_the_mean_of_the_baseline():
    a, b, better = ("base", 1, 0), ("base", 1, 1), ("better", 1, 0)
    matches = [
        Match(b, a, 0, 1000, 0),
        Match(better, a, 500, 500, 0),
        Match(b, better, 0, 500, 500),
    ]
    baseline, variant = summarise([a, b, better], matches)
    assert (baseline.elo, variant.elo) == pytest.approx((0, 190.8), abs=0.5)
    assert variant.tally == (1000, 1000, 0)
    assert variant.margin == pytest.approx(10.2, abs=0.1)


def test_a_comparison_is_stopped_and_goes_on_without_doing_anything_twice(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.yaml").write_text("""
        base: experiment=smoke selfplay.games=8 gate.enabled=false evaluator.simulations=1
        variants: {baseline: "", other: learner.reuse=1}
        cpu_minutes: [0.002, 0.004]
        seeds: [0]
        baseline_seeds: [0]
        move: 0.1ms
        games: 2
    """)
    done, stops = [], [2, 5]

    def command(*arguments):
        if len(done) in stops:
            stops.pop(0)
            raise KeyboardInterrupt
        run([*arguments, "format=json"])
        done.append(arguments)
        return json.loads(capsys.readouterr().out)

    monkeypatch.setattr(compare, "command", command)
    monkeypatch.setattr(compare, "in_parallel", lambda work, items, _: [*map(work, items)])
    for _ in range(2):
        with pytest.raises(SystemExit, match="interrupted"):
            compare.main("mine.yaml")
    compare.main("mine.yaml")
    assert [arguments[0] for arguments in done] == ["train"] * 4 + ["arena"] * 3
    assert (tmp_path / "mine.md").read_text().count("| other |") == 2
    assert (tmp_path / "mine.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "definition", sorted(compare.DEFINITIONS.glob("*.yaml")), ids=lambda p: p.stem
)
def test_each_kept_comparison_can_be_run_again(definition):
    comparison = compare.read_comparison(definition)
    runs = list(compare.plan_runs(comparison))
    assert len({run.folder for run in runs}) == len(runs)
    assert all(
        f"| {name} |" in definition.with_suffix(".md").read_text() for name in comparison.variants
    )
