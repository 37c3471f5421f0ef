"""Value targets and samplers, ours and a user's."""

import numpy as np
import pytest
from helpers import play_games, train_config

from uttt_zero.base.errors import RunError
from uttt_zero.base.own.code import admit
from uttt_zero.training.replay import ROW, Replay, target_rows
from uttt_zero.training.replay.buffer import Ring
from uttt_zero.training.replay.samplers import sampler


@pytest.fixture(scope="module")
def games():
    return play_games(train_config("search.fast_share=0.3", "selfplay.restart_share=0.5"), 24)


def config_with(key, function):
    admit(part := {"_target_": f"{__name__}.{function.__name__}"})
    return train_config().changed("replay", **{key: part}).replay


def plain_td(game):
    assert game.moves_left.tolist() == [*range(len(game.ply), 0, -1)]
    targets = [np.eye(3)[1 - game.result[-1]][::-1]]
    for estimate in game.search_wdl[::-1]:
        targets.append(0.15 * estimate + 0.85 * targets[-1][::-1])
    return targets[:0:-1]


def one_column(game):
    return game.result


def values_for_chances(game):
    return game.search_wdl - 0.5


def late_ones(rows):
    return (rows.ply >= 40) * rows["ply"]


def nothing(rows):
    return 0 * rows.ply


def test_a_users_value_target_sees_one_game_and_can_be_ours(games):
    ours = target_rows(games, "standard", train_config().replay)
    theirs = target_rows(games, "standard", config_with("value_target", plain_td))
    assert theirs["wdl"] == pytest.approx(ours["wdl"], abs=1e-5)
    estimates = games.wdls[games.is_target] / 255
    assert ours["search_value"] == pytest.approx(estimates[:, 0] - estimates[:, 2], abs=0.01)


@pytest.mark.parametrize(
    ("key", "function", "cause"),
    [
        ("value_target", one_column, r"should return \[\d+, 3\]"),
        ("value_target", values_for_chances, "chances that sum to 1"),
        ("sampler", nothing, "not all 0"),
    ],
)
def test_a_wrong_answer_is_an_error_that_names_the_part(games, key, function, cause):
    replay = Replay(config_with(key, function), "standard", 0)
    with pytest.raises(RunError, match=f"replay.{key}: .*{function.__name__} .*{cause}"):
        replay.add(games) or replay.sample(8, 0, 999)


def test_rows_are_drawn_by_their_weights_from_the_window_as_the_ring_wraps():
    ring = Ring(100, sampler(config_with("sampler", late_ones)))
    for first in (0, 60, 120):
        rows = np.zeros(60, ROW)
        rows["step"], rows["ply"] = first + np.arange(60), np.tile([0, 40, 80], 20)
        ring.add(rows)
        drawn = ring.sample(6000, 90, np.random.default_rng(0))
        assert set(drawn.steps) == {n for n in range(max(0, first - 30), first + 60) if n % 3}
        assert (drawn.plies == 80).mean() == pytest.approx(2 / 3, abs=0.03)


def test_by_surprise_half_of_the_weight_follows_the_searchs_divergence(games):
    config = train_config("replay.sampler=surprise").replay
    rows = target_rows(games, "standard", config)
    weights, surprise = sampler(config)(rows), rows["surprise"]
    assert 0.1 < surprise.mean() < 3
    assert weights / weights.sum() == pytest.approx((surprise / surprise.sum() + 1 / len(rows)) / 2)


def test_a_weight_is_never_applied_to_the_row_that_has_taken_its_rows_place():
    ring, rng = Ring(320, sampler(config_with("sampler", late_ones))), np.random.default_rng(0)
    for plies in ([80] * 10 + [0] * 309 + [40], [0] * 10):
        rows = np.zeros(len(plies), ROW)
        rows["ply"] = plies
        ring.add(rows)
        assert ring.sample(100, 320, rng).plies.all()


def test_the_last_rows_to_come_are_weighed_too():
    ring, rng = Ring(999, sampler(config_with("sampler", late_ones))), np.random.default_rng(0)
    for count, ply in ((320, 40), (1, 80)):
        rows = np.zeros(count, ROW)
        rows["ply"] = ply
        ring.add(rows)
        drawn = ring.sample(2000, 999, rng)
    assert 80 in drawn.plies


def centred(rows):
    return np.abs(rows.ply - 30) * (rows.result * 200 + 201) + (rows.ply**2 > 255)


def test_a_samplers_arithmetic_does_not_wrap():
    rows = np.zeros(2, ROW)
    rows["ply"], rows["result"] = (10, 20), (-1, 1)
    assert sampler(config_with("sampler", centred))(rows).tolist() == [20, 4011]
