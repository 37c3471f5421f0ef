"""Playing on the page, in a real Chromium under a sub-path."""

import random
import re
import time
from functools import partial
from itertools import count

import pytest
from helpers import random_game
from playwright.sync_api import expect
from visitor import (
    AFTER_A_DOUBLE_PRESS,
    X_WINS,
    button,
    cell,
    choose,
    headline,
    listed,
    load,
    marks,
    marks_after,
    match_entry,
    names,
    option,
    paste,
    play,
    played,
    press,
    recent,
    reload,
    resume,
    seats,
    store,
    visit,
)

from uttt_zero import Position
from uttt_zero.game.notation import move_name
from uttt_zero.players.book import open_book

pytestmark = pytest.mark.slow


def test_a_whole_game_against_the_computer_and_its_review(live_page, address):
    page, rng, asked = live_page, random.Random(0), []
    page.on("request", lambda request: asked.append(request.url))
    load(page)
    choose(page, "O, second")
    choose(page, "Very strong")
    while True:
        page.wait_for_function("!document.querySelector('#play .thinking')")
        position = Position().play(*played(page))
        if position.result or position.is_dead_draw:
            break
        offered = page.locator("#play [data-cell][aria-disabled=false]")
        cells = offered.evaluate_all("cells => cells.map((cell) => cell.dataset.cell)")
        assert sorted(cells) == sorted(map(move_name, position.legal_moves))
        play(page, rng.choice(cells))
    expect(headline(page)).to_have_text("You lost to Very strong")
    assert position.result == "X"
    assert page.locator("#play .winning-line path").count() >= 1

    press(page, "Analyse")
    expect(page.locator("#chances .x b")).to_have_text("100%")
    expect(page.locator(".tally h3")).to_have_text(["Very strong", "You"])
    press(page, "One move back")
    expect(page.locator("#analysis-status")).to_contain_text("X wins within 1 move")
    expect(page.locator("#analysis .best")).to_have_text("W1")
    assert {url[: len(address)] for url in asked} == {address}


def test_two_people_undo_reload_and_win(page):
    *early, last = X_WINS
    resume(page, early[:-2])
    play(page, *early[-2:], "a1")
    expect(page.locator("#play-status")).to_contain_text("must be played in the centre board")
    press(page, "Undo")
    reload(page)
    assert played(page) == early[:-1]
    play(page, early[-1], last, "e4")
    expect(page.locator("#play-status")).to_have_text("X wins Three boards in a row.")
    label = "e5, X, last move, centre board won by X"
    expect(button(page, label)).to_have_class(re.compile("last"))
    press(page, "New game")
    assert played(page) == []
    press(page, "Undo")
    assert played(page) == X_WINS


def test_a_dead_draw_is_called(page):
    dead = next(p for seed in count() for p in random_game(seed) if p.is_dead_draw)
    resume(page, names(dead)[:-1])
    play(page, names(dead)[-1], move_name(dead.legal_moves[0]))
    expect(page.locator("#play-status")).to_contain_text("Draw Neither side can make a line")
    assert played(page) == names(dead)


def test_the_page_answers_while_the_expert_thinks_and_drops_its_stale_move(live_page):
    load(page := live_page)
    choose(page, "Expert")
    expect(page.locator("#loading")).to_be_hidden()
    for way_out in ("Undo", "New game"):
        play(page, "e5")
        expect(headline(page)).to_have_text("Expert is thinking")
        press(page, way_out)
        assert played(page) == []
    play(page, "a1")  # no reply to e5 is legal after a1
    expect(headline(page)).to_have_text("Your move")
    assert Position().play(*played(page)).moves[:-1] == Position().play("a1").moves


def test_the_keyboard_alone_plays_a_game(page):
    load(page)
    choose(page, "Two players")
    page.locator("#theme").focus()
    for key in ("Tab", "ArrowUp", "ArrowRight", "Enter", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    assert played(page) == ["f6", "g8"]
    expect(page.locator(":focus")).to_have_attribute("aria-label", "b5, playable, left board")
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_text("Undo")


@pytest.mark.parametrize("view", ["Play", "Analyse"])
def test_a_held_or_double_press_plays_one_move(page, view):
    load(page)
    choose(page, "Two players")
    visit(page, view)
    cell(page, "e5").focus()
    for _ in range(2):  # the second is a repeat, and comes later than a double press would
        page.keyboard.down("Enter")
        page.wait_for_timeout(AFTER_A_DOUBLE_PRESS)
    page.keyboard.up("Enter")
    assert len(played(page)) == 1
    for key in ("Enter", "Enter", "Space"):
        page.keyboard.press(key)
    assert len(played(page)) == 2
    page.locator("section:not([hidden]) [data-cell][aria-disabled=false]").last.dblclick()
    assert len(played(page)) == 3
    expect(page.locator("section:not([hidden]) .status")).not_to_contain_text("taken")


def test_a_double_click_does_not_fall_on_what_comes_under_it(page):
    page.set_viewport_size({"width": 320, "height": 568})
    store(page, match_entry(["a1"]) | match_entry(["i9"], number=2))
    recent(page).last.scroll_into_view_if_needed()
    row, target = recent(page).last.bounding_box(), cell(page, "b2").bounding_box()
    page.evaluate("document.body.style.paddingBottom = '100vh'")
    top = page.evaluate("scrollY") + target["y"]  # where b2 will be, once the page scrolls up
    page.evaluate("down => scrollBy(0, down)", row["y"] - top)
    page.mouse.dblclick(target["x"] + 15, top + 15)
    assert played(page) == ["a1"]


@pytest.mark.parametrize(
    ("seat", "result", "players"),
    [
        ("O", "You lost to Beginner", ["Beginner", "You"]),
        ("X", "You beat Beginner", ["You", "Beginner"]),
    ],
)
def test_a_game_remembers_who_played_it(page, seat, result, players):
    resume(page, X_WINS, seat, "beginner")
    for choice in ("X, first", "Two players", "O, second", "Expert"):
        choose(page, choice)
        expect(headline(page)).to_have_text(result)
    reload(page)
    expect(headline(page)).to_have_text(result)
    expect(seats(page)).to_have_text(players)
    press(page, "New game")
    expect(seats(page)).to_have_text(["Expert", "You"])
    expect(recent(page)).to_contain_text([f"{' v '.join(players)}{result} · 17 moves"])


def test_settings_wait_for_the_next_game_unless_the_player_swaps(page):
    resume(page, ["e5", "d6"], "X")
    choose(page, "Random")
    option(page, "X, first").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowLeft"):
        page.keyboard.press(key)
        expect(headline(page)).to_have_text("Your move")
    expect(option(page, "O, second")).to_be_checked()
    expect(page.locator("#lineup h2")).to_have_text("Next game")
    press(page, "Swap sides now")
    expect(listed(page)).to_have_count(3)
    reload(page)
    expect(seats(page)).to_have_text(["Random", "You"])
    expect(recent(page)).to_contain_text(["You, then Random v Random, then You"])


def test_before_the_first_move_the_form_names_the_level_that_plays(page):
    resume(page, ["e5", "d6"], "X", "medium")
    press(page, "Undo")
    choose(page, "Expert")
    press(page, "Undo")
    expect(seats(page)).to_have_text(["You", "Medium"])
    expect(option(page, "Medium")).to_be_checked()


def test_a_win_is_credited_only_against_a_level_that_made_every_move(page):
    resume(page, X_WINS[:-1], "X", "beginner")
    choose(page, "Expert")
    press(page, "Use in this game")
    play(page, X_WINS[-1])
    expect(headline(page)).to_have_text("You beat Beginner")  # for Expert never moved
    expect(seats(page)).to_have_text(["You", "Beginner"])

    spells = [("beginner", 0), ("expert", 10)]
    players = [{"seat": "X", "level": level, "from": start} for level, start in spells]
    store(page, match_entry(X_WINS, players=players))
    expect(headline(page)).to_have_text("X wins")
    expect(page.locator("#play-status")).to_contain_text("The players changed at move 11.")


def test_a_long_touch_only_looks_ahead_and_a_tap_plays(browser, address):
    with browser.new_context(has_touch=True, is_mobile=True) as context:
        load(page := context.new_page(), address)
        choose(page, "Two players")
        cell(page, "f6").scroll_into_view_if_needed()
        box = cell(page, "f6").bounding_box()
        touch = partial(context.new_cdp_session(page).send, "Input.dispatchTouchEvent")
        finger = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for seconds, moves in ((0.6, []), (0.05, ["f6"])):
            now = time.time()
            touch({"type": "touchStart", "touchPoints": [finger], "timestamp": now})
            expect(page.locator("#play .tile.next")).to_have_count(1)
            touch({"type": "touchEnd", "touchPoints": [], "timestamp": now + seconds})
            expect(page.locator("#play .tile.next")).to_have_count(0)
            page.wait_for_timeout(200)
            assert played(page) == moves


def test_with_forced_colours_what_is_chosen_looks_different(page):
    page.emulate_media(forced_colors="active")
    resume(page, ["e5", "d6"])
    outline = "part => getComputedStyle(part).outlineStyle"
    for kind, chosen in [
        ("#lineup [name=seat] + span", ":checked + *"),
        ("nav a", "[aria-current]"),
        ("#play .move", "[aria-current]"),
        ("#play .seat", ".turn"),
    ]:
        assert page.locator(f"{kind}:is({chosen})").evaluate(outline) == "solid"
        assert page.locator(f"{kind}:not({chosen})").first.evaluate(outline) == "none"


def test_the_header_s_analyse_opens_the_game_just_played(page):
    resume(page, X_WINS[:4])
    visit(page, "Analyse")
    assert played(page) == X_WINS[:4]
    press(page, "First position")
    play(page, "e5")
    visit(page, "Play")
    play(page, X_WINS[4])
    visit(page, "Analyse")
    assert played(page) == [X_WINS[0], "e5", *X_WINS[1:5]]
    assert marks(page) == marks_after(X_WINS[:5])

    paste(page, "a1 b2")  # which stays, until another move is played
    visit(page, "Play")
    visit(page, "Analyse")
    assert played(page) == ["a1", "b2"]
    visit(page, "Play")
    play(page, X_WINS[5])
    press(page, "New game")
    visit(page, "Analyse")
    assert marks(page) == marks_after(X_WINS[:6])


def test_the_first_screen_names_the_game_and_leads_to_the_rules(page):
    load(page)
    expect(page.get_by_role("heading", name="Ultimate Tic-Tac-Toe")).to_be_in_viewport()
    page.get_by_role("link", name="Read the rules").click()
    dashed, drawn = (
        page.locator("figure", has_text=text) for text in ("dashed", "full board is d")
    )
    expect(dashed.locator(".tile.next")).to_have_css("outline-style", "dashed")
    expect(drawn.locator(".tile[data-owner=draw]")).to_be_visible()
    assert page.locator("#about .winning-line path").count() == 1
    expect(page.locator("#runtime-credit")).to_be_hidden()

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    press(page, "Switch between light and dark")
    reload(page)
    expect(page.locator("#about")).to_be_visible()
    assert page.evaluate(background) != light


def test_when_the_ai_has_failed_random_takes_over(blank_page, address):
    page = blank_page
    page.route("**/worker.js", lambda route: route.abort())
    page.goto(f"{address}icon.svg")
    store(page, {})
    play(page, "e5")
    expect(headline(page)).to_have_text("Medium cannot move")
    choose(page, "Random")
    press(page, "Use in this game")
    expect(headline(page)).to_have_text("Your move")
    assert len(Position().play(*played(page)).moves) == 2


NOTE_QUESTIONS = """globalThis.asked = [];
globalThis.Worker = class { postMessage({ kind }) { if (kind !== "stop") asked.push(kind); } }"""


def test_the_expert_has_a_book_and_thinks_on_your_time_each_by_a_switch(live_page):
    page = live_page
    page.add_init_script(NOTE_QUESTIONS)
    load(page)
    expect(page.locator("#aids")).to_be_hidden()
    choose(page, "Expert")
    page.get_by_label("Thinks on your time").check()
    play(page, "e5")
    page.wait_for_function("asked.includes('ponder')")
    assert Position().play(*played(page)).moves[1] == open_book(True, "standard").moves[(40,)]
    assert page.evaluate("asked") == ["load", "ponder"]

    page.get_by_label("Opening book").uncheck()
    page.get_by_label("Thinks on your time").uncheck()
    reload(page)
    press(page, "Undo")
    play(page, "e5")
    assert page.evaluate("asked") == ["load", "move"]
