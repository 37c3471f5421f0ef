"""A run's ratings, simulated for champions whose true Elo is known."""

import numpy as np
import pytest
from helpers import train_config

from uttt_zero.arena.statistics import MatchResult, expected_score, fit_ratings
from uttt_zero.base.files import find_checkpoint
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.training.evaluator import Rater, RatingHistory
from uttt_zero.training.evaluator.rating import anchors_to_play


def rated(true_elos, config, rng):
    results, elos = [], config.anchors | {f"#{n}": elo for n, elo in enumerate(true_elos)}

    def play(a, b, games):
        score = rng.binomial(games, expected_score(elos[a] - elos[b])) / games
        results.append(MatchResult(a, b, games, score))

    for number in range(len(true_elos)):
        if number:
            play(f"#{number}", f"#{number - 1}", config.games)
        for anchor in anchors_to_play(results, config.anchors):
            play(f"#{number}", anchor, config.anchor_games)
    ratings = fit_ratings(results, config.anchors)
    return [ratings[f"#{number}"] for number in range(len(true_elos))]


@pytest.mark.slow
@pytest.mark.parametrize("true_elos", [[400, 1500, 1700, 1800], [1750, 1760], [300, 700, 350]])
def test_the_fit_recovers_known_ratings(true_elos):
    rng, config = np.random.default_rng(0), train_config("experiment=quick").rating
    elo, low, high = np.array([rated(true_elos, config, rng) for _ in range(100)]).T
    assert elo.mean(1) == pytest.approx(true_elos, abs=10)
    assert ((true_elos > low.T) & (true_elos < high.T)).mean() > 0.9


def test_a_strong_net_climbs_to_an_anchor_that_is_a_net():
    config, net = (
        train_config("rating.anchor_games=20"),
        Checkpoint.load(find_checkpoint("net-small")),
    )
    rating = Rater(config, "cpu", net, serial=0).rate(net, RatingHistory())
    assert rating.anchor.startswith("net-")
    assert rating.elo.elo_low < config.rating.anchors["net-small@16"] < rating.elo.elo_high
