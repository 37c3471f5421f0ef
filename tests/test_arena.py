import dataclasses

import numpy as np
import pytest
from helpers import GPUS, endgames, random_game, solve, train_config, untrained

from uttt_zero import InputError, Position, load_player
from uttt_zero.arena.match import play_match
from uttt_zero.arena.openings import Openings, distinct_openings
from uttt_zero.arena.ratings import Result, fit_ratings
from uttt_zero.arena.statistics import Sprt, expected_score, match_elo
from uttt_zero.errors import RunError
from uttt_zero.files import find_checkpoint
from uttt_zero.game.position import states_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.player import Player
from uttt_zero.training.evaluator import Evaluator


def openings(count, plies=4):
    return distinct_openings(count, plies, "standard", np.random.default_rng(0))


def simulated_scores(rng, elo, pairs):
    """A third of games are drawn, and each opening favours one colour."""
    bias = rng.uniform(-0.15, 0.15, (pairs, 1)) * [1, -1]
    luck, win = rng.random((pairs, 2)), expected_score(elo) - 1 / 6 + bias
    return np.select([luck < win, luck < win + 1 / 3], [1.0, 0.5], 0.0)


def test_openings_are_distinct_even_under_symmetry():
    positions = [Position().play(*moves[:2]) for moves in openings(80, plies=2).histories]
    assert len({frozenset(p.transformed(s) for s in range(8)) for p in positions}) == 80
    assert len(openings(15, plies=1).states) == 15
    with pytest.raises(InputError, match="opening_plies=1 gave only 15"):
        openings(16, plies=1)


def test_a_won_opening_is_won_by_whoever_holds_its_colour():
    positions = endgames("standard")
    histories = np.array([[*p.moves, *[0] * (81 - len(p.moves))] for p in positions], np.uint8)
    perfect = load_player("uct@20000", seed=0)
    match = play_match(perfect, perfect, Openings(states_of(*positions), histories))
    for_x = np.array([solve(p) if p.side == "X" else -solve(p) for p in positions])
    assert (match.scores == (1 + for_x[:, None] * [1, -1]) / 2).all()


@pytest.mark.parametrize("strong", ["uct@300", "openspiel@300", "net@0", "net@8"])
def test_players_beat_random_from_either_seat(strong):
    player, random = load_player(strong, seed=0), load_player("random", seed=0)
    first, second = play_match(player, random, openings(8)), play_match(random, player, openings(8))
    assert first.score > 0.85
    assert second.score < 0.15
    assert (first.distinct, sum(first.tally().values())) == (16, 16)


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_the_shipped_net_is_strong(device):
    net = load_player("net@200", device=device)
    assert play_match(net, load_player("uct@3000", seed=0), openings(20)).score > 0.8


def test_equal_players_repeat_each_game_and_the_count_shows_it():
    net = load_player("net@4")
    match = play_match(net, net, openings(600))  # more than fit in one batch
    assert (match.score, match.distinct) == (0.5, 600)


def test_an_illegal_move_is_an_error():
    class Stubborn(Player):
        def choose(self, states, histories):
            return np.zeros(len(states), np.int64)

    with pytest.raises(RunError, match="illegal"):
        play_match(Stubborn(), Stubborn(), openings(2))


@pytest.mark.parametrize("spec", ["random", "uct@1", "openspiel@2", "net@0", "net@1", "net"])
def test_every_player_moves_legally_until_the_game_is_over(spec):
    player, game = load_player(spec, seed=0), random_game(3)
    assert all(player.move(position) in position.legal_moves for position in game[:-1])
    with pytest.raises(InputError, match="over"):
        player.move(game[-1])


def test_a_path_may_hold_an_at_sign_and_other_rules_only_warn(tmp_path):
    path = tmp_path / "me@home"
    untrained(rules="codingame").save(path)
    for spec in (str(path), f"{path}@3"):
        with pytest.warns(UserWarning, match="learned rules=codingame"):
            assert load_player(spec).move(Position().play("e5")) // 9 == 4


@pytest.mark.parametrize(("elo", "pairs"), [(0, 10), (0, 100), (100, 50)])
def test_the_elo_interval_covers_the_truth_95_times_in_100(elo, pairs):
    rng = np.random.default_rng(0)
    intervals = [match_elo(simulated_scores(rng, elo, pairs)) for _ in range(2000)]
    assert 0.93 < np.mean([low < elo < high for _, low, high in intervals]) < 0.985


def test_elo_of_known_and_extreme_scores():
    assert match_elo(np.array([[1, 0.5]] * 50)).elo == pytest.approx(190.85, abs=0.01)
    sweep, rout, draws = (match_elo(np.full((50, 2), score)) for score in (1.0, 0.0, 0.5))
    assert 300 < sweep.elo_low < sweep.elo < sweep.elo_high < 2000
    assert rout == pytest.approx((-sweep.elo, -sweep.elo_high, -sweep.elo_low))
    assert draws.elo_low < draws.elo == 0 < draws.elo_high


@pytest.mark.parametrize(("elo", "wrong"), [(-15, "accept"), (25, "reject")])
def test_the_sprt_keeps_to_its_error_rate(elo, wrong):
    sprt, rng, errors = Sprt(-15, 25, 0.1), np.random.default_rng(0), 0
    for _ in range(1000):
        scores = simulated_scores(rng, elo, 3200)
        decisions = (sprt.decide(scores[:pairs]) for pairs in range(32, 3200, 32))
        errors += next(filter(None, decisions)) == wrong
    assert 30 < errors < 110


def test_the_sprt_ends_a_match_of_all_draws_or_all_wins():
    assert Sprt(-15, 25, 0.1).decide(np.full((64, 2), 0.5)) == "reject"
    assert Sprt(-15, 25, 0.1).decide(np.ones((16, 2))) == "accept"


def test_a_joint_fit_finds_the_true_ratings():
    true = {"anchor": 500, "a": 600, "b": 900, "c": 1000}
    pairs = [("a", "anchor"), ("a", "b"), ("c", "b"), ("c", "a")]
    results = [Result(a, b, 10_000, expected_score(true[a] - true[b])) for a, b in pairs]
    ratings = fit_ratings(results, {"anchor": 500, "unplayed": 0})
    assert {name: rating.elo for name, rating in ratings.items()} == pytest.approx(true, abs=0.5)
    widths = {name: rating.elo_high - rating.elo_low for name, rating in ratings.items()}
    assert widths["anchor"] == 0
    assert widths["b"] > widths["a"] == pytest.approx(14.2, abs=0.1)


@pytest.mark.parametrize("device", ["cpu", *GPUS])
def test_the_gate_promotes_only_a_better_net_and_ratings_follow(device):
    strong = Checkpoint.load(find_checkpoint("net"))
    weak = Checkpoint.untrained(strong.model, "standard", 0)
    evaluator = Evaluator(train_config(), device, weak)
    before = evaluator.rate()
    assert not evaluator.gate(dataclasses.replace(weak, origin={"step": 1})).promoted
    assert evaluator.gate(strong)[:2] == (True, False)
    assert evaluator.gate(weak)[:2] == (False, False)
    after = evaluator.rate()
    assert list(after.curve) == [0, strong.step]
    assert after.elo.elo_low > before.elo.elo_high
