import zlib

import numpy as np
import pytest
from helpers import RULES, endgames, random_game, solve, wins_at_once
from reference_search import ReferenceSearch

from uttt_zero import Position, load_player
from uttt_zero.base.errors import RunError
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.game.position import states_of
from uttt_zero.game.rules import legal_masks
from uttt_zero.search.batched import BatchedSearch
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.tree import LOSS, NODE, UNPROVEN, WIN, back_up

ROOTS = ["gumbel", "puct"]


def arbitrary_net(codes):
    """Unrelated answers for different positions, and the same one each time for each."""
    rngs = [np.random.default_rng(zlib.crc32(code.astype(np.int16).tobytes())) for code in codes]
    logits = np.array([rng.normal(size=81) for rng in rngs], np.float32)
    return logits, np.array([rng.dirichlet([2, 2, 2]) for rng in rngs], np.float32)


def search(positions, evaluate=arbitrary_net, seed=0, **settings):
    searcher = BatchedSearch(SearchConfig(**settings), len(positions), np.random.default_rng(seed))
    return searcher.run(states_of(*positions), evaluate)


@pytest.fixture(scope="module")
def positions():
    games = [random_game(seed, RULES[seed % 2]) for seed in range(12)]
    return [game[ply] for game in games for ply in (3, 25, -12, -7, -5, -3, -2)]


@pytest.mark.parametrize("root", ROOTS)
@pytest.mark.parametrize("simulations", [1, 2, 13, 60])
def test_agrees_with_the_plain_reference(positions, root, simulations):
    positions = [Position(), *(position for position in positions if not wins_at_once(position))]
    config = SearchConfig(root=root, simulations=simulations, gumbel_noise=1, dirichlet_share=0.25)
    result = search(positions, **config.model_dump())
    # The search draws a variate for each root, which is unused, then for each root's children.
    sizes = [len(positions), *(len(position.legal_moves) for position in positions)]
    rng = np.random.default_rng(0)
    noise = rng.gumbel(size=sum(sizes)) if root == "gumbel" else rng.gamma(1.0, size=sum(sizes))
    for i, noise_here in enumerate(np.split(noise, np.cumsum(sizes))[1:-1]):
        reference = ReferenceSearch(positions[i], config, arbitrary_net)
        move, weights = getattr(reference, f"run_{root}")(noise_here)
        policy = np.array([weights.get(m, 0.0) for m in range(81)]) / sum(weights.values())
        top = reference.root
        assert (result.moves[i], result.simulations[i]) == (move, top.visits - 1)
        assert result.policy[i] == pytest.approx(policy, abs=1e-4)
        assert result.proof[i] == (UNPROVEN if top.proof is None else top.proof)
        assert result.distance[i] == (top.distance or 0)
        seen = [m for m, child in top.children.items() if child.visits and policy[m]]
        value, draw = top.mean
        if top.proof is None and seen:
            means = [top.children[m].mean * [-1, 1] for m in seen]
            value, draw = np.average(means, axis=0, weights=policy[seen])
        expected = [(1 - draw + value) / 2, draw, (1 - draw - value) / 2]
        assert result.wdl[i] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("root", ROOTS)
@pytest.mark.parametrize("rules", RULES)
def test_solves_endgames_for_both_colours(root, rules):
    positions = endgames(rules)
    result = search(positions, root=root, simulations=20_000, exploration=5, considered_moves=81)
    values = [solve(position) for position in positions]
    assert {(p.side, solve(p)) for p in positions} >= {(s, v) for s in "XO" for v in (1, -1)}
    # A draw may stay unproven: a move that is proven to draw soaks up the visits.
    proven = result.proof != UNPROVEN
    assert np.where(proven, result.proof, 0).tolist() == values
    assert set(result.proof[proven]) == {-1, 0, 1}
    assert (result.wdl == np.eye(3)[[1 - value for value in values]])[proven].all()
    assert [-solve(p.play(move)) for p, move in zip(positions, result.moves, strict=True)] == values


@pytest.mark.parametrize("rules", RULES)
def test_rollout_search_plays_endgames_perfectly(rules):
    player = load_player("uct@20000", rules=rules, seed=0)
    assert all(-solve(p.play(player.move(p))) == solve(p) for p in endgames(rules))


@pytest.mark.parametrize("root", ROOTS)
def test_takes_a_win_in_one_without_searching(root):
    games = [random_game(seed, RULES[seed % 2]) for seed in range(40)]
    positions = [game[-2] for game in games if game[-1].result == game[-2].side]
    result = search(positions, root=root, simulations=1, gumbel_noise=1)
    assert all(p.play(m).result == p.side for p, m in zip(positions, result.moves, strict=True))
    assert set(zip(result.proof, result.distance, result.simulations, strict=True)) == {(WIN, 1, 0)}


def test_a_lost_game_is_dragged_out():
    def loses_at_once(position, move):
        after = position.play(move)
        return after.result is not None or wins_at_once(after)

    lost = [p for rules in RULES for p in endgames(rules) if solve(p) == -1]
    with_choice = [p for p in lost if len({loses_at_once(p, m) for m in p.legal_moves}) == 2]
    result = search(with_choice, simulations=20_000)
    assert len(with_choice) >= 3
    assert (result.proof == LOSS).all()
    assert not any(map(loses_at_once, with_choice, result.moves))


@pytest.mark.parametrize("root", ROOTS)
def test_a_position_gets_the_same_answer_alone_and_in_a_batch(positions, root):
    together = search(positions, root=root, simulations=20)
    for i in range(0, len(positions), 5):
        alone = search([positions[i]], root=root, simulations=20)
        assert all((one[0] == many[i]).all() for one, many in zip(alone, together, strict=True))


@pytest.mark.parametrize("root", ROOTS)
@pytest.mark.parametrize("temperature", [0, 1e-9, 5])
def test_extreme_logits_and_settings_still_give_a_legal_policy(positions, root, temperature):
    def sharp_net(codes):
        logits, wdl = arbitrary_net(codes)
        return 1e4 * logits, wdl

    settings = {"temperature": temperature, "temperature_plies": 81, "dirichlet_alpha": 1e-4}
    result = search(positions, sharp_net, root=root, simulations=3, dirichlet_share=1, **settings)
    legal = legal_masks(states_of(*positions))
    assert 1 in legal.sum(axis=1)
    assert legal[np.arange(len(positions)), result.moves].all()
    assert (result.policy * legal).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert result.wdl.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_temperature_one_draws_moves_by_their_visits():
    same = [Position().play("e5")] * 2000
    result = search(same, simulations=10, temperature=1, temperature_plies=2)
    assert np.bincount(result.moves, minlength=81) / 2000 == pytest.approx(
        result.policy[0], abs=0.04
    )
    assert (
        len(set(search(same[:50], simulations=10, temperature=1, temperature_plies=1).moves)) == 1
    )


@pytest.mark.parametrize("head", [0, 1])
@pytest.mark.parametrize("good_calls", [0, 3])
def test_a_net_that_gives_nan_is_an_error(head, good_calls):
    calls = iter(range(100))

    def broken_net(codes):
        prediction = arbitrary_net(codes)
        if next(calls) >= good_calls:
            prediction[head][:] = np.nan
        return prediction

    with pytest.raises(RunError, match="not finite"):
        search([Position()], broken_net, simulations=10)


def test_a_finished_game_is_refused():
    with pytest.raises(ValueError, match="over"):
        search(random_game(0)[-1:], simulations=1)


@kernel
def add_visits(nodes, values):
    for value in values:
        back_up(None, nodes, 0, value, value)


def test_a_mean_keeps_moving_after_tens_of_millions_of_visits():
    nodes = np.zeros(1, NODE)
    nodes["parent"], nodes["proof"], nodes["visits"] = -1, UNPROVEN, 20_000_000
    nodes["value"] = nodes["draw"] = 0.6
    add_visits(nodes, np.full(5_000_000, 0.7, np.float32))
    assert (nodes["value"][0], nodes["draw"][0]) == pytest.approx((0.62, 0.62), abs=1e-4)
