"""The page of a net that learned other rules."""

import numpy as np
import pytest
from browser import serving
from helpers import untrained
from plain_referee import refereed
from playwright.sync_api import expect
from visitor import cell, choose, copy, headline, link, load, marks, play, press, reload, visit

from uttt_zero import export_net, parse_position
from uttt_zero.game.notation import move_name
from uttt_zero.game.random_play import random_games

pytestmark = pytest.mark.slow

RULES = "open+shared"


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    untrained(rules=RULES).save(folder / "net")
    export_net(folder / "net", to="web", out=f"{folder}/site")
    with serving(folder / "site") as address:
        yield address


def test_play_goes_on_in_a_won_board_and_the_game_is_kept(page):
    load(page)
    choose(page, "Two players")
    play(page, "f6", "h8", "f5", "h5", "f4", "h2")
    expect(cell(page, "d6")).to_have_attribute("aria-label", "d6, playable, centre board won by X")
    play(page, "a1", "d6")
    reload(page)
    assert ("d6" in marks(page), "a1" in marks(page)) == (True, False)
    expect(headline(page)).to_contain_text("O")


def test_a_drawn_board_completes_lines(live_page):
    random = random_games(np.full(200, 81), RULES, np.random.default_rng(0), redraws=2)
    ends = {moves: refereed(RULES, moves)[-1] for moves in random.move_lists()}
    lost = next(moves for moves, end in ends.items() if end.result == end.side)
    drawn = next(m for m, end in ends.items() if end.result == "draw" and "." in end.boards)
    for moves, reason in ((lost, "Three boards in a row."), (drawn, "a line for both sides.")):
        load(live_page, link(map(move_name, moves)))
        expect(live_page.locator("#analysis")).to_contain_text(reason)
        assert bool(live_page.locator("#analysis .winning-line path").count()) == (moves == lost)
    assert parse_position(copy(live_page, "game"), rules=RULES).moves == drawn


def test_in_the_editor_the_first_line_keeps_its_board(page):
    load(page, "./#analysis")
    press(page, "Set up a position")
    for mark, names in (("O", "d6 e6 f6"), ("X", "d4 e4 f4")):
        choose(page, f"Place {mark}")
        play(page, *names.split())
    reload(page)
    expect(cell(page, "e5")).to_have_attribute("aria-label", "e5, empty, centre board won by O")
    choose(page, "Any open board")
    press(page, "Analyse anyway")
    assert copy(page, "position").removeprefix("?state=")[81:90] == "000020000"


def test_the_rules_view_tells_of_these_rules_alone(page):
    load(page)
    visit(page, "Rules")
    text = page.locator("#about").inner_text()
    told = ["play goes on in it", "counts for both sides", "With no such line"]
    untold = ["A won or full board is closed", "neither side, so", "has won more boards"]
    assert [part for part in told + untold if part in text] == told
