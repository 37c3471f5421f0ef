import dataclasses

import numpy as np
import pytest
from helpers import (
    GPUS,
    move_lists,
    play_games,
    train_config,
    untrained,
)

from uttt_zero import Position
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.random_play import running_games
from uttt_zero.inference.loading import create_backend
from uttt_zero.inference.parity import check_parity
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Games, held_out_rows
from uttt_zero.training.selfplay import SelfPlay
from uttt_zero.training.selfplay.cohort import Cohort
from uttt_zero.training.selfplay.starts import starts_for


@pytest.fixture(scope="module")
def games():
    return play_games(train_config(), 40)


def test_self_play_ends_a_dead_draw_early():
    games = play_games(train_config(), 100)
    ends = [Position().play(*moves) for moves in move_lists(games)]
    unfinished = [result for end, result in zip(ends, games.results, strict=True) if not end.result]
    assert set(unfinished) == {3}


def test_only_full_searches_after_the_random_opening_are_targets(games):
    ply = np.concatenate([np.arange(length) for length in games.lengths])
    assert (games.is_target == (ply >= np.repeat(games.opening_lengths, games.lengths))).all()
    assert set(games.opening_lengths) == set(range(7))
    config = train_config("search.fast_share=0.75", "search.fast_simulations=2")
    assert 0.1 < play_games(config, 40).is_target.mean() < 0.4


def test_actors_cohorts_and_seeds_never_repeat_a_game():
    plan = Plan("cpu", actors=2, tree_threads=2, cohorts=2, games=4, learner_threads=1)
    played = [
        moves
        for seed in (0, 1)
        for actor in (0, 1)
        for moves in move_lists(
            play_games(train_config(f"seed={seed}"), 16, actor=actor, plan=plan)
        )
    ]
    assert len(set(played)) == len(played)


@pytest.mark.parametrize("device", ["cpu", *GPUS])
@pytest.mark.slow
def test_threads_and_double_buffers_change_no_game(device):
    def played_alone(thread, number):
        channel = create_backend(untrained(), device, prefers_speed=True).channel(8)
        cohort, games = (
            Cohort(
                config, 8, [config.seed, 1, 0, thread, number], channel, starts_for(config, None)
            ),
            [],
        )
        for _ in range(81):
            move = cohort.move(0)
            try:
                positions = next(move)
                while True:
                    positions = move.send(channel(positions))
            except StopIteration as finished:
                games += move_lists(finished.value)
        return games

    config, threads = train_config("search.simulations=4"), 1 if device == "mps" else 3
    selfplay = SelfPlay(config, Plan(device, 8, tree_threads=threads, cohorts=2), 0, untrained())
    together = move_lists(Games.join([selfplay.play(0).games for _ in range(81)]))
    alone = [game for thread in range(threads) for n in (0, 1) for game in played_alone(thread, n)]
    assert len(together) >= 16 * threads
    assert sorted(together) == sorted(alone)


def test_a_new_champion_takes_over_in_mid_game():
    def play(champion):
        selfplay = SelfPlay(train_config(), Plan("cpu", games=1), 0, untrained())
        calls = [selfplay.play(0, champion if move == 10 else None) for move in range(81)]
        return Games.join([call.games for call in calls]).first(1)

    old, new = play(None), play(dataclasses.replace(untrained(seed=1), origin={"step": 7}))
    assert old.moves[:10].tolist() == new.moves[:10].tolist()
    assert old.moves.tolist() != new.moves.tolist()
    assert (old.steps[0], new.steps[0]) == (0, 7)


def test_a_restarted_game_begins_like_an_earlier_one_and_learns_only_its_own_moves():
    games = play_games(train_config("selfplay.restart_share=0.5"), 100)
    played, restarted = move_lists(games), np.flatnonzero(games.opening_lengths >= 8)
    assert 25 < len(restarted) < 60
    for i in restarted:
        given = int(games.opening_lengths[i])
        assert any(earlier[:given] == played[i][:given] for earlier in played[:i])
        assert games.part(i, i + 1).is_target.argmax() == given


def test_a_game_and_its_restarts_are_held_out_together():
    config = train_config("selfplay.restart_share=0.5", "replay.hold_out_every=4")
    games = play_games(config, 200)
    rows = held_out_rows(games, 0, config.replay)
    firsts = np.cumsum(games.lengths - games.opening_lengths, dtype=int) - 1
    starts = {True: set(), False: set()}  # a restart keeps at least eight moves
    for moves, is_held_out in zip(move_lists(games), rows[firsts], strict=True):
        starts[is_held_out].add(tuple(moves[:8]))
    assert not starts[True] & starts[False]
    assert 0.1 < rows.mean() < 0.4


def test_a_new_champion_gets_none_of_the_old_one_s_cached_answers():
    selfplay = SelfPlay(train_config("backend=compiled"), Plan("cpu", games=4), 0, untrained())
    [[cohort]], states = selfplay._cohorts_by_thread, running_games(4).states
    cohort.channel(encode_all(states))
    selfplay.play(0, champion := untrained(seed=1))
    uncached = create_backend(champion, "cpu", prefers_speed=True).channel(4)
    check_parity("the cache", cohort.channel, uncached, states)
