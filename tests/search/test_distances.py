"""A distance is exact or absent, and its bound is never too low."""

from collections import Counter

import pytest
from helpers import RULES, endgames, random_game

from uttt_zero import analyze
from uttt_zero.cli.views import headline
from uttt_zero.game.position import states_of
from uttt_zero.search import choice
from uttt_zero.search.alphabeta import MATE, TO_THE_END
from uttt_zero.search.minimax import AlphaBeta

pytestmark = pytest.mark.slow


def plies_to_the_end(position, search):
    """By one search to the end, with the whole window and a table of its own."""
    if position.result:
        return 0
    return MATE - abs(search.search(states_of(position), TO_THE_END).score) - len(position.moves)


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("nodes", [30.0, choice.LINE_NODES])
def test_against_a_search_to_the_end(monkeypatch, rules, nodes):
    monkeypatch.setattr(choice, "LINE_NODES", nodes)
    search, seen = AlphaBeta(), Counter()
    for position in endgames(rules, 40, 17):
        found = analyze(position, "net@300")
        for one, at in [(found, position), *((m, position.play(m.move)) for m in found.moves)]:
            assert (one.distance_bound is not None) == (one.proven in ("win", "loss"))
            if one.distance_bound is not None:
                truth = plies_to_the_end(at, search) + (at is not position)
                assert one.distance in (None, truth)
                assert truth <= one.distance_bound == (one.distance or one.distance_bound)
                seen[one.distance is not None, truth < one.distance_bound] += 1
        if found.distance_bound:
            assert ("within" in headline(found)) == (found.distance is None)
            is_whole = position.play(*found.pv).result is not None
            assert not (found.distance and is_whole) or len(found.pv) == found.distance
    assert seen[False, True] > 10 if nodes == 30 else seen[True, False] > 0.9 * seen.total() > 50


def test_a_short_win_in_the_middle_game_has_its_whole_line():
    wins = [analyze(random_game(seed)[-6], "net@2000") for seed in range(30)]
    short = [found for found in wins if found.proven == "win" and found.distance_bound <= 5]
    assert len(short) > 5
    assert all(len(found.pv) == found.distance == found.moves[0].distance for found in short)
