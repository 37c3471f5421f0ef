"""The page's analysis board: variations, the editor, the review and the best lines."""

import json
import re
from itertools import count

import pytest
from helpers import random_game, wins_at_once
from playwright.sync_api import expect
from visitor import (
    AFTER_A_DOUBLE_PRESS,
    X_WINS,
    assert_it_fits,
    await_review,
    box,
    button,
    cell,
    choose,
    copy,
    link,
    listed,
    load,
    marks,
    marks_after,
    names,
    option,
    paste,
    play,
    played,
    press,
    reload,
    resize,
    resume,
    store,
    visit,
)

from uttt_zero import Position, parse_position, review

pytestmark = pytest.mark.slow

TREE = "1. e5 2. d6 (2. f6 3. h8 (3. g9)) 3. a7 4. b2"
# Each glance is one question. Those after the allowance wait for `allow`.
RATIONED = """{
    const post = Worker.prototype.postMessage;
    let [allowance, waiting] = [3, null];
    Worker.prototype.postMessage = function (request) {
        if (request.kind !== "analyse" || allowance-- > 0) post.call(this, request);
        else waiting = () => post.call(this, request);
    };
    globalThis.allow = () => { allowance = Infinity; waiting(); };
}"""


def test_a_trial_move_is_a_variation_with_a_way_back(page):
    load(page, link(["e5", "d6", "a7", "b2"]))
    expect(button(page, "Back to the main line")).to_be_disabled()
    listed(page).first.click()
    play(page, "f6", "h8")
    page.keyboard.press("ArrowLeft")
    play(page, "g9")
    expect(box(page)).to_have_value(TREE)
    expect(page.locator("#analysis-moves")).to_have_text(TREE)
    press(page, "Back to the main line")
    assert marks(page) == marks_after(["e5"])
    play(page, "f6")  # known, so nothing is added
    page.keyboard.press("End")
    assert marks(page) == marks_after(["e5", "f6", "h8"])
    page.keyboard.press("Escape")
    press(page, "Last position")
    assert marks(page) == marks_after(["e5", "d6", "a7", "b2"])
    expect(box(page)).to_have_value(TREE)


def test_a_game_entered_by_hand_goes_on_past_a_wrong_click(page):
    load(page, "./#analysis")
    play(page, "e5", "f6")
    press(page, "One move back")
    play(page, "d6", "a7", "b2")
    expect(box(page)).to_have_value("1. e5 2. d6 (2. f6) 3. a7 4. b2")


def test_a_game_entered_by_hand_ends_with_the_move_that_corrects_its_last_click(page):
    load(page, "./#analysis")
    play(page, *X_WINS[:-1], "e4")
    press(page, "One move back")
    play(page, X_WINS[-1])
    assert box(page).input_value().endswith("17. e5 (17. e4)")


def test_a_game_undone_to_the_empty_board_is_analysed_without_its_tried_moves(page):
    resume(page, ["e5"])
    press(page, "Analyse")
    play(page, "d6")
    visit(page, "Play")
    press(page, "Undo")
    visit(page, "Analyse")
    assert box(page).input_value() == "1. e5 (1. e5 2. d6)"


def test_a_move_tried_at_the_end_of_an_unfinished_game_is_a_variation(page):
    resume(page, ["e5", "d6"])
    press(page, "Analyse")
    play(page, "a7", "b2")
    reload(page)
    expect(box(page)).to_have_value(tree := "1. e5 2. d6 (2. d6 3. a7 4. b2)")
    expect(page.locator("#analysis-moves")).to_have_text(tree)
    expect(page.locator("#review-state")).to_contain_text("of 2 moves")
    press(page, "First position", "Last position")
    assert marks(page) == marks_after(["e5", "d6"])
    press(page, "X, 3. a7", "Make main line")
    expect(box(page)).to_have_value("1. e5 2. d6 3. a7 4. b2")


def test_on_a_phone_a_tap_on_a_listed_move_shows_the_board(page):
    resize(page, 320, 568)
    load(page, link(X_WINS))
    listed(page).last.click()
    expect(page.locator("#analysis-board")).to_be_in_viewport(ratio=1)


def test_a_variation_can_be_promoted_and_a_deletion_undone(page):
    load(page, "./#analysis")
    paste(page, TREE)
    press(page, "X, 3. h8")
    page.keyboard.press("ArrowDown")
    press(page, "Make main line")
    promoted = "1. e5 2. f6 (2. d6 3. a7 4. b2) 3. g9 (3. h8)"
    expect(box(page)).to_have_value(promoted)
    press(page, "O, 2. f6")
    expect(page).to_have_url(re.compile("actions=x40o38&"))
    overtaken = page.url
    button(page, "Delete from here").dblclick()
    expect(box(page)).to_have_value("1. e5 2. d6 3. a7 4. b2")
    press(page, "Last position")
    reload(page)
    expect(page.locator("#edit-note")).to_contain_text("Deleted from 2. f6")
    # This is what a reload finds if the address changed while it was under way.
    page.evaluate("(link) => history.replaceState(null, '', link)", overtaken)
    reload(page)
    expect(page.locator("#edit-note")).to_contain_text("Deleted from 2. f6")
    press(page, "Undo")
    expect(box(page)).to_have_value(promoted)


def test_the_tree_and_the_place_in_it_survive_a_reload_on_any_view(page, address):
    load(page, "./#analysis")
    paste(page, TREE)
    press(page, "X, 3. g9")
    for view in ("Analyse", "Play", "Rules", "the editor"):
        press(page, "Set up a position") if view == "the editor" else visit(page, view)
        reload(page)
        visit(page, "Analyse")
        expect(box(page)).to_have_value(TREE)
        assert marks(page) == marks_after(["e5", "f6", "g9"])
    load(other := page.context.new_page(), f"{address}#analysis")
    expect(box(other)).to_have_value(TREE)
    press(other, "Clear")
    paste(other, "a1")
    load(third := page.context.new_page(), page.url)
    expect(box(third)).to_have_value(TREE)
    assert marks(third) == marks_after(["e5", "f6", "g9"])
    press(third, "Make main line")
    expect(box(page)).to_have_value("1. e5 2. f6 (2. d6 3. a7 4. b2) 3. g9 (3. h8)")
    expect(page.locator("#recent-studies li")).to_have_count(2)


def test_back_and_the_recent_list_return_to_what_was_replaced(page):
    load(page, "./#analysis")
    paste(page, Position().play("e5").digits)
    play(page, "d6", "b8")
    paste(page, TREE)
    press(page, "Clear")
    assert played(page) == []
    page.go_back()
    expect(box(page)).to_have_value(TREE)
    page.go_back()
    expect(listed(page)).to_have_text(["d6", "b8"])
    page.locator("#recent-studies button", has_text="2 variations").click()
    expect(box(page)).to_have_value(TREE)
    page.locator("#recent-studies .delete").first.click()
    expect(box(page)).to_have_value("")
    expect(page.locator("#recent-studies li")).to_have_count(1)
    press(page, "Restore")
    expect(page.locator("#recent-studies li").first).to_contain_text("2 variations")


def test_back_shows_the_position_of_its_address_within_one_analysis(page):
    load(page, link(["e5", "d6", "a7"]))
    load(page, "./?actions=x40&then=o36x6")
    press(page, "Delete from here")
    page.go_back()
    expect(listed(page)).to_have_text(["e5", "d6", "a7"])
    load(page, "./?actions=x40&then=o36x6")
    page.go_back()
    expect(page.locator("#analysis .cells .mark")).to_have_count(3)


def test_a_position_is_set_up_by_tapping(page):
    load(page, "./#analysis")
    press(page, "Set up a position")
    status = page.locator("#editor-status")
    play(page, "e5", "d6", "d6", "i1", "i1", "i1")
    assert marks(page) == {"e5": "x", "d6": "o"}
    expect(status).to_have_text("X to move In the top left board.")
    choose(page, "Place X")
    play(page, "a7", "i9")
    choose(page, "Erase")
    play(page, "i9")
    reload(page)
    expect(status).to_have_text("O to move In the bottom left board.")
    press(page, "Analyse")
    assert copy(page, "position") == Position().play("e5", "d6", "a7").digits

    press(page, "Set up a position")
    choose(page, "X to move")
    choose(page, "Top board")
    expect(status).to_contain_text("X has 2 marks and O has 1, so it cannot be X's move")
    press(page, "Analyse anyway")
    expect(page.locator("#analysis-status")).to_have_text("X to move in the top board")


def test_the_editor_asks_where_several_boards_fit_and_keeps_an_unfinished_set_up(page, address):
    game = Position().play(*X_WINS[:13])
    load(page, link(X_WINS[:12]))
    press(page, "Set up a position")
    play(page, X_WINS[12])
    page.get_by_role("link", name="Close").click()
    page.close()
    load(page := page.context.new_page(), f"{address}#analysis")
    press(page, "Set up a position")
    assert marks(page) == marks_after(X_WINS[:13])
    expect(page.locator("#editor-status")).to_contain_text("Where must O play?")
    expect(button(page, "Analyse")).to_be_disabled()
    assert page.locator("#editor .allowed, #forced :checked").count() == 0
    page.locator(f"#forced [value='{game.digits[91]}']").check()
    press(page, "Analyse")
    assert copy(page, "position") == game.digits
    press(page, "Set up a position")
    expect(page.locator("#notices")).to_be_empty()


def test_the_editor_says_what_is_impossible(page, address):
    load(page, f"{address}#editor")
    for key, cells in (("x", "a9 b9 c9"), ("o", "a7 b7 c7")):
        for name in cells.split():
            cell(page, name).press(key)
    status = page.locator("#editor-status")
    expect(status).to_have_text("Impossible X and O both have a line in the top left board.")
    expect(button(page, "Analyse")).to_be_disabled()
    press(page, "Undo")
    expect(page.locator("#editor .tile").first).to_have_attribute("data-owner", "x")
    expect(option(page, "Top left board")).to_be_disabled()
    expect(status).to_contain_text("No game reaches this")


def test_the_editor_asks_where_no_board_fits_and_the_analysis_has_a_warning(page, address):
    load(page, f"{address}#editor")
    play(page, "a1", "i9")
    expect(page.locator("#editor-status")).to_contain_text("Where must O play? No game reaches")
    expect(button(page, "Analyse")).to_be_disabled()
    choose(page, "Top board")
    press(page, "Analyse anyway")
    expect(page.locator("#notices")).to_contain_text("No game reaches this position: X has 2 marks")


def test_the_review_shows_its_progress_and_its_marks_stay(live_page):
    page = live_page
    page.add_init_script(RATIONED)
    load(page, link(X_WINS))
    expect(page.locator("#review-state")).to_have_text("2 of 17 moves")
    reaches = "all => all.map((area) => Math.round(area.getBBox().width * 0.17))"
    assert page.locator("#graph .draw").evaluate_all(reaches) == [2, 0]
    assert copy(page, "review").endswith("{The review was not finished}")
    page.evaluate("allow()")
    await_review(page)
    assert page.locator("#graph .draw").evaluate_all(reaches) == [17]

    marked, text = played(page), copy(page, "review")
    assert marked[13] == "g9?"
    assert re.search(r"14\. g9\? \{Mistake, cost \d\d: e5 was best\}", text)
    page.locator(".tally").last.locator("button", has_text="14. g9").click()
    assert marks(page) == marks_after(X_WINS[:14])
    expect(page.locator("#effort")).to_have_text(re.compile(r"Solved|[2-9]\d,\d+ simulations"))
    assert copy(page, "review") == text
    reload(page)  # and the ration is too small for another review
    assert played(page) == marked
    assert parse_position(text) == Position().play(*X_WINS)
    press(page, "Clear")
    paste(page, text)
    assert (played(page), page.locator("#notices").inner_text()) == (marked, "")

    listed(page).nth(13).click()
    press(page, "e5 was best")
    assert marks(page) == marks_after([*X_WINS[:13], "e5"])
    page.locator("#graph").click(position={"x": 1, "y": 40})
    assert marks(page) == {}


def test_a_review_depends_on_neither_the_clock_nor_what_was_searched_before(live_page):
    def verdicts():
        await_review(page)
        kept = page.evaluate("Object.values(localStorage).find((text) => /verdicts/.test(text))")
        return dict(json.loads(kept)["verdicts"])

    load(page := live_page, link(X_WINS[:5]))
    first = verdicts()
    hurried = "import './worker.js?real'; let time = 0; performance.now = () => (time += 1000);"
    script = {"body": hurried, "content_type": "text/javascript"}
    page.route("**/worker.js", lambda route: route.fulfill(**script))
    store(page, {}, f"{link(X_WINS[:2])}&then={'+'.join(X_WINS[2:5])}")
    assert (verdicts(), len(first)) == (first, 6)


def test_the_summary_ranks_each_side_s_mistakes_and_has_python_s_blunder(live_page):
    def gives_a_win_away(game):
        return len(game) < 50 and game[-1].result != "draw" and wins_at_once(game[-3])

    page, game = live_page, next(filter(gives_a_win_away, map(random_game, count())))
    assert review(game[-1], "net@50")[-2].mark == "blunder"
    load(page, link(names(game[-1])))
    await_review(page)
    moves = played(page)
    assert moves[-2] == f"{names(game[-1])[-2]}??"
    for side, tally in enumerate(page.locator(".tally").all()):
        marked = [f"{i + 1}. {move}" for i, move in enumerate(moves) if i % 2 == side and move[2:]]
        assert sorted(tally.locator("ol b").all_inner_texts()) == sorted(marked)
        costs = [int(text[1:]) for text in tally.locator("em").all_inner_texts()]
        assert len(costs) > 1
        assert costs == sorted(costs, reverse=True)
        signs = [move[2:] for move in moves[side::2]]
        counts = [str(signs.count(sign)) for sign in ("??", "?", "?!")]
        expect(tally.locator(".counts b")).to_have_text(counts)
    assert page.locator("#graph b").count() == sum(len(move) > 2 for move in moves)
    colours = "all => all.map((sign) => getComputedStyle(sign).backgroundColor)"
    assert len(set(page.locator(".sign").evaluate_all(colours))) == 3

    resize(page, 320, 568)
    page.locator(".tally button").first.click()
    expect(page.locator("#analysis-board")).to_be_in_viewport(ratio=1)
    expect(page.locator("#lines li").first).to_be_visible()
    assert_it_fits(page)


def lines(page):
    """Each one's score and share, read at one moment."""
    script = "all => all.map((line) => [1, 3].map((part) => line.children[part].textContent))"
    return page.locator("#lines button").evaluate_all(script)


def test_a_solved_position_shows_proofs_in_the_order_that_it_explains(live_page):
    page = live_page
    game = next(g for g in map(random_game, count()) if g[-1].result == "O")
    load(page, f"./?state={game[-2].digits}")
    expect(page.locator("#chances b")).to_have_text(["0%", "0%", "100%"])
    for moves, order in ((X_WINS[:14], "quickest proven win"), (X_WINS[:15], "Every move loses")):
        paste(page, Position().play(*moves).digits)
        expect(page.locator("#effort")).to_have_text("Solved")
        expect(page.locator("#order")).to_contain_text(order)
        shown = page.locator("#analysis [data-cell][aria-disabled=false]").all_inner_texts()
        assert all(re.fullmatch(r"([WL]\d+|D)?", text) for text in shown)
        proofs = [score for score, _ in lines(page) if score[0] in "WL"]
        ranks = [int(score[1:]) if score[0] == "W" else 200 - int(score[1:]) for score in proofs]
        assert ranks
        assert ranks == sorted(ranks)


def test_the_lines_stand_by_share_and_a_double_press_plays_one(live_page):
    load(page := live_page, "./#analysis")
    expect(page.locator("#lines li")).to_have_count(4)
    expect(page.locator("#order")).to_contain_text("the rest by their share")
    shares = [float(share.strip(">%")) for _, share in lines(page)[1:]]
    assert shares == sorted(shares, reverse=True)
    # Once the next position is known, its lines come before the second press.
    best = page.locator("#lines button").first
    best.click()
    expect(best).to_be_visible()
    for twice in (best.dblclick, lambda: [best.press("Enter"), page.keyboard.press("Enter")]):
        press(page, "First position")
        page.wait_for_timeout(AFTER_A_DOUBLE_PRESS)
        twice()
        assert len(marks(page)) == 1
