"""The games that the page keeps: across reloads, tabs, releases and a full store."""

import json
from urllib.parse import urlsplit

import pytest
from helpers import DATA
from playwright.sync_api import expect
from visitor import (
    MARKUP,
    X_WINS,
    box,
    button,
    choose,
    headline,
    listed,
    load,
    marks,
    marks_after,
    match_entry,
    play,
    played,
    press,
    recent,
    reload,
    resize,
    resume,
    seats,
    store,
    visit,
)

from uttt_zero import Position
from uttt_zero.game.notation import move_name

pytestmark = pytest.mark.slow

RELEASED = json.loads((DATA / "releases/81f0161/page.json").read_text())
WITHOUT_WAITING = "{ const later = setTimeout; setTimeout = (action) => later(action); }"


def test_no_new_game_move_or_reload_loses_a_game(page):
    resume(page, X_WINS)
    press(page, "Undo")
    play(page, "e4")
    press(page, "New game", "New game")
    reload(page)
    play(page, "a1")
    reload(page)
    expect(recent(page)).to_contain_text(["1 move", "Unfinished · 17 moves", "X wins · 17 moves"])
    recent(page).nth(1).click()
    assert played(page) == [*X_WINS[:-1], "e4"]
    page.locator("#recent-games li .link").last.click()
    expect(page.locator("#analysis")).to_be_visible()
    assert played(page) == X_WINS


def test_undo_of_a_new_game_outlasts_a_reload_and_a_double_tap_takes_nothing_more(page):
    resume(page, X_WINS[:6])
    press(page, "New game")
    reload(page)
    button(page, "Undo").dblclick()
    assert played(page) == X_WINS[:6]


def test_redo_brings_back_every_move_that_was_undone_and_makes_no_copy(page):
    resume(page, X_WINS[:4], "X")
    press(page, "Undo", "Undo")
    reload(page)
    assert played(page) == []
    press(page, "Redo", "Redo")
    assert played(page) == X_WINS[:4]
    expect(button(page, "Redo")).to_be_disabled()

    press(page, "Undo", "Undo")
    play(page, "e5")
    expect(recent(page)).to_contain_text(["Unfinished", "4 moves"])

    resume(page, X_WINS)
    press(page, "Undo", "Undo")
    expect(recent(page)).to_contain_text(["X wins · 17 moves"])
    play(page, *X_WINS[-2:])
    press(page, "Undo")
    play(page, "e4")
    press(page, "Undo")
    expect(recent(page)).to_have_count(2)
    play(page, X_WINS[-1])
    expect(recent(page)).to_have_count(1)


def test_a_recent_game_can_be_deleted_and_restored(page):
    store(page, match_entry(["a1"]) | match_entry(["e5", "d6"], number=2))
    page.locator("#recent-games .delete").first.dblclick()
    expect(recent(page)).to_have_count(1)
    assert played(page) == []
    reload(page)
    page.locator("#recent-games .delete").click()
    press(page, "Restore")
    assert played(page) == []
    press(page, "Restore")
    assert played(page) == ["e5", "d6"]
    expect(recent(page)).to_contain_text(["2 moves", "1 move"])


def test_on_a_phone_restore_is_in_view_after_a_delete(page):
    resize(page, 320, 568)
    store(page, {k: v for n in range(6) for k, v in match_entry(X_WINS[: n + 1], number=n).items()})
    remover = page.locator("#recent-games .delete").nth(1)
    remover.evaluate("button => button.scrollIntoView({ block: 'end' })")
    remover.click()
    expect(button(page, "Restore")).to_be_in_viewport(ratio=0.9)


def test_two_players_keep_a_line_of_two_undone_moves(page):
    resume(page, ["e5", "d6", "a7"])
    press(page, "Undo", "Undo")
    play(page, "f6")
    expect(recent(page)).to_contain_text(["2 moves", "3 moves"])


def test_only_the_tab_in_which_the_person_moved_answers(page, address):
    page.add_init_script("Math.random = () => 0")  # so that Random's reply is not the stored one
    resume(page, ["e5", "f6", "h8", "e4", "e2", "d4"], "X")
    (idle := page.context.new_page()).add_init_script(WITHOUT_WAITING)
    load(idle, address)
    press(page, "Undo", "Undo", "Undo")
    play(page, "e5")
    expect(listed(page)).to_have_text(["e5", "d6"])
    for _ in range(2):
        expect(headline(idle)).to_have_text("Random answers in another tab")
        assert played(idle) == ["e5"]
        reload(idle)
    expect(recent(idle)).to_contain_text(["2 moves", "6 moves"])
    play(idle, "a1")
    expect(headline(idle)).to_have_text("Your move")


def test_restoring_a_game_leaves_what_another_tab_has_played_since(page, address):
    resume(page, ["e5"])
    load(other := page.context.new_page(), address)
    page.locator("#recent-games .delete").click()
    expect(recent(other)).to_have_count(0)
    play(other, "d6")
    expect(recent(page)).to_have_count(1)
    press(page, "Restore")
    expect(recent(other)).to_contain_text(["1 move", "2 moves"])


def test_the_game_longest_unused_makes_room_for_the_fifty_first(page):
    games = [match_entry([move_name(move)], number=move + 1) for move in range(50)]
    store(page, {name: text for game in games for name, text in game.items()})
    recent(page).last.click()
    press(page, "New game")
    play(page, "i1")
    expect(recent(page)).to_have_count(50)
    kept = {json.loads(text).get("moves") for text in page.evaluate("Object.values(localStorage)")}
    assert set(map(move_name, range(50))) - kept == {move_name(1)}


def test_an_older_tab_follows_the_game(page, address):
    resume(page, ["e5"])
    load(other := page.context.new_page(), address)
    play(other, "d6", "a7")
    expect(listed(page)).to_have_text(["e5", "d6", "a7"])
    page.goto(f"{address}icon.svg")
    play(other, "b2")
    load(page)
    assert (played(page), recent(page).count()) == (["e5", "d6", "a7", "b2"], 1)


def test_two_tabs_that_move_at_once_never_overwrite_each_other(page, address):
    page.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
    resume(page, ["e5"])
    load(other := page.context.new_page(), address)
    play(other, "d6", "a7")
    page.wait_for_function("Object.values(localStorage).some((text) => text.includes('a7'))")
    play(page, "f6")
    expect(page.locator("#notices")).to_contain_text("Another tab has changed this one too")
    for tab, moves in ((page, ["e5", "f6"]), (other, ["e5", "d6", "a7"])):
        reload(tab)
        assert played(tab) == moves
        expect(recent(tab)).to_contain_text(["2 moves", "3 moves"])


@pytest.mark.parametrize(
    ("name", "status", "players"),
    [
        ("lost", "You lost to Very strong", ["Very strong", "You"]),
        ("unfinished", "O to move", ["Player 1", "Player 2"]),
        ("unplayed", "Your move", ["You", "Easy"]),
    ],
)
def test_what_the_first_release_stored_opens_whole(page, name, status, players):
    entries = RELEASED["storage"][name]
    moves = json.loads(entries["game standard"])["moves"].split()
    store(page, entries)
    for is_first_visit in (True, False):
        expect(headline(page)).to_have_text(status)
        expect(seats(page)).to_have_text(players)
        assert played(page) == moves
        expect(recent(page)).to_have_count(int(bool(moves)))
        expect(page.locator("#notices")).to_be_empty()
        expect(page.locator("html")).to_have_css(
            "color-scheme", "dark" if "theme" in entries else "light dark"
        )
        if is_first_visit:
            page.evaluate("sessionStorage.clear()")
            reload(page)


def test_an_analysis_and_a_set_up_of_the_later_releases_open_whole(page):
    lines = ["e5 d6 a7", "e5 f6"]
    study = {"id": "1-a", "used": 1, "start": Position().digits, "lines": lines, "source": None}
    draft = {"digits": Position().play("a1").digits, "chosen": [False, False], "isBoardKnown": True}
    entries = {"study standard 1-a": study, "draft standard": draft}
    store(page, {k: json.dumps({"version": 1, **v}) for k, v in entries.items()}, "./#analysis")
    expect(box(page)).to_have_value("1. e5 2. d6 (2. f6) 3. a7")
    press(page, "Set up a position")
    assert marks(page) == {"a1": "x"}
    press(page, "Analyse", "Set up a position")
    expect(page.locator("#notices")).to_be_empty()


def test_a_move_tried_in_a_played_game_that_an_earlier_release_analysed_is_a_variation(page):
    source = {"match": "1-b", "title": "Two players", "players": ["Player 1", "Player 2"]}
    study = {"version": 1, "id": "1-a", "start": Position().digits, "lines": ["e5"]}
    store(page, {"study standard 1-a": json.dumps(study | {"source": source})}, "./#analysis")
    play(page, "d6")
    assert box(page).input_value() == "1. e5 (1. e5 2. d6)"


def test_an_analysis_left_open_in_the_first_release_survives_a_reload(page):
    load(page)
    script = "({ state, address }) => history.replaceState(state, '', address)"
    page.evaluate(script, RELEASED["history"])
    reload(page)
    assert (played(page), marks(page)) == (X_WINS[:9], marks_after(X_WINS[:7]))


def test_what_is_damaged_or_newer_is_named_and_left_and_the_page_goes_on(page):
    damaged = {
        "game standard": json.dumps({"version": 1, "moves": "e5 e5", "seat": "X", "level": "easy"}),
        "match standard 1-newer": json.dumps({"version": 2}),
        "study standard 1-cut": '{"version": 1, "li',
        **match_entry([MARKUP], number=2),
    }
    store(page, damaged | match_entry(["a1"], "X", MARKUP))
    for cause in ("the cell is taken", "format version 2", "JSON", "no such cell: '<img"):
        expect(page.locator("#notices")).to_contain_text(cause)
    expect(headline(page)).to_have_text(f"{MARKUP} cannot move")
    press(page, "New game")
    play(page, "e5")
    assert set(damaged.values()) < set(page.evaluate("Object.values(localStorage)"))
    press(page, *["Discard it"] * len(damaged))
    reload(page)
    expect(page.locator("#notices")).to_be_empty()
    assert (played(page), page.locator("img").count()) == (["e5"], 1)


FILL = """(name) => {
    for (let size = 2 ** 23; size >= 1; size /= 2) {
        try { localStorage[name] = (localStorage[name] ?? "") + "x".repeat(size); } catch {}
    }
}"""


def test_a_full_store_drops_the_reviews_and_then_keeps_games_in_the_tab(page, address):
    resume(page, ["e5"])
    page.evaluate(FILL, f"uttt-zero {urlsplit(page.url).path} review codingame")
    play(page, "d6")
    expect(page.locator("#notices")).to_be_empty()
    page.evaluate(FILL, "another site's")
    play(page, "a7")
    expect(page.locator("#notices")).to_contain_text("its storage is full")
    choose(page, "Two players")
    press(page, "New game")
    play(page, "a1")
    reload(page)
    expect(recent(page)).to_contain_text(["1 move", "3 moves"])
    page.evaluate("""delete localStorage["another site's"]""")
    load(other := page.context.new_page(), address)
    play(other, "b7", "d3")  # on from the two moves that were stored
    expect(recent(page)).to_have_count(3)
    play(page, "b2")
    assert played(page) == ["a1", "b2"]
    page.evaluate("sessionStorage.clear()")
    reload(page)
    expect(recent(page)).to_contain_text(["2 moves", "3 moves", "4 moves"])


def test_a_store_that_is_off_is_named_and_keeps_the_first_release_s_game(page):
    page.add_init_script("Storage.prototype.setItem = () => { throw new Error('full'); }")
    store(page, RELEASED["storage"]["unfinished"])
    expect(page.locator("#notices")).to_contain_text("does not let the page keep your games")
    expect(page.locator("#notices")).to_contain_text("Reloading or closing this tab may lose them")
    play(page, X_WINS[9])
    visit(page, "Analyse")
    assert played(page) == X_WINS[:10]
    reload(page)
    visit(page, "Play")
    assert played(page) == X_WINS[:9]
