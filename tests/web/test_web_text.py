"""Links and pasted text: what the page prints it reads, and what it cannot read it names."""

import pytest
from helpers import random_game
from playwright.sync_api import expect
from visitor import (
    MARKUP,
    X_WINS,
    box,
    button,
    copy,
    link,
    listed,
    load,
    marks,
    marks_after,
    names,
    paste,
    play,
    played,
    press,
    reload,
    store,
    visit,
)

from uttt_zero import InputError, Position, parse_position

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("start", [0, 9])
def test_all_that_is_copied_is_read_back_here_and_in_python(page, start):
    game = random_game(1)
    moves = names(game[14])
    other = game[12].play(next(m for m in game[12].legal_moves if m != game[13].moves[-1]))
    load(page, "./#analysis")
    paste(page, game[start].digits)
    paste(page, f"{box(page).input_value()}\n{' '.join(moves[start:])}")
    press(page, "One move back", "One move back")
    play(page, names(other)[-1])
    press(page, "Back to the main line")
    tree = played(page)
    assert len(tree) == 15 - start
    copied = {what: copy(page, what) for what in ("game", "review", "position", "link")}
    for what, ply, shown in [
        ("game", 14, tree),
        ("review", 14, tree),
        ("position", 12, []),
        ("link", 12, tree),  # for this browser still has the analysis
    ]:
        assert parse_position(copied[what]).digits == game[ply].digits
        paste(page, copied[what])
        assert (played(page), marks(page)) == (shown, marks_after(moves[:ply]))
        expect(page.locator("#notices")).to_be_empty()
    with pytest.raises(InputError, match="cut short"):
        parse_position(copied["link"].rpartition("o")[0])
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.goto("about:blank")
    load(page, copied["link"])
    assert (played(page), marks(page)) == (moves[12 if start else 0 :], marks_after(moves[:12]))


@pytest.mark.parametrize(
    "text",
    [
        "1. e5 2. d6? {Mistake, cost 20: f6 was best} (2. f6)\n3. a7",
        "1. e5 2. d6 (2. f6 3. h8 (3. g9) (3. g8 4. a5 (4. a4))) (2. e6 3. e8 (3. d8)) 3. a7",
    ],
)
def test_python_reads_the_main_line_past_comments_and_nested_variations(text):
    assert parse_position(text) == Position().play("e5", "d6", "a7")


def test_the_list_of_moves_can_be_selected_and_pasted_anywhere(page):
    tree = "1. e5 2. d6 (2. f6 3. h8 (3. g9)) (2. e6) 3. a7"
    load(page, "./#analysis")
    paste(page, tree)
    page.locator("#analysis-moves").select_text()
    page.keyboard.press("Control+C")
    press(page, "Clear")
    page.keyboard.press("Control+V")
    expect(box(page)).to_have_value(tree)


def test_a_damaged_link_is_kept_named_and_loaded_as_far_as_it_goes(page, address):
    for query, moves, message in [
        ("actions=x40o36x7o3", "e5 d6 b7", "move 4: "),
        ("actions=x40&then=o36x", "e5 d6", "2 moves could be read"),
        ("acti", "", "cut short"),
        ("check=8-1f&actions=x40o36", "e5 d6", "does not match its check="),
        (f"actions={MARKUP}", "", "move 1: no such cell: '<img"),
    ]:
        load(page, f"{address}?{query}")
        opened = page.url
        assert query[:8] in opened
        expect(page.locator("#notices")).to_contain_text(message)
        assert (played(page), box(page).input_value()) == (moves.split(), opened)
    reload(page)
    expect(box(page)).to_have_value(opened)
    assert page.locator("img").count() == 1


def test_a_position_s_link_cut_short_goes_to_the_editor(page, address):
    load(page, f"{address}#editor")
    play(page, "a1")
    digits = Position().play(*X_WINS[:6]).digits[:60]
    load(page, f"{address}?state={digits}")
    expect(page.locator("#notices")).to_contain_text("60 digits, 93 expected")
    expect(page.locator("#editor")).to_be_visible()
    assert (marks(page), digits in page.url) == (marks_after(X_WINS[:6]), True)
    play(page, X_WINS[6])
    reload(page)
    assert marks(page) == marks_after(X_WINS[:7])
    press(page, "Clear")
    visit(page, "Analyse")
    press(page, "Set up a position")
    assert marks(page) == {"a1": "x"}


def test_a_link_opens_within_its_analysis_after_its_line_has_grown(page):
    load(page, "./#analysis")
    play(page, "e5", "d6")
    early = copy(page, "link")
    play(page, "a7")
    load(other := page.context.new_page(), early)
    assert (played(other), marks(other)) == (["e5", "d6", "a7"], marks_after(["e5", "d6"]))
    load(other, "./?actions=x40")  # which the page did not write
    assert played(other) == ["e5"]


@pytest.mark.parametrize("joint", ["&s=&start=3&", "&amp;"])
def test_a_link_that_matches_its_check_is_whole_whatever_was_added(page, joint):
    load(page, link(["e5", "d6"]))
    press(page, "One move back")
    store(page, {}, copy(page, "link").replace("&", joint))
    assert (played(page), page.locator("#notices").inner_text()) == (["e5", "d6"], "")


def test_a_misspelled_link_is_read_with_a_word_and_a_tracker_s_is_passed_over(page, address):
    for query in ("?action=x40", "?x40", "#actions=x40"):
        store(page, {}, address + query)
        assert marks(page) == {"e5": "x"}
        assert query[0] == "#" or "has no actions=" in page.locator("#notices").inner_text()
    load(page, f"{address}?actions=x40&theme=dark&utm_content=a1")
    assert (played(page), page.locator("#notices").inner_text()) == (["e5"], "")
    load(page, f"{address}?utm_content=a1&fbclid=abc&theme=dark")
    expect(page.locator("#play")).to_be_visible()
    expect(page.locator("#notices")).to_be_empty()


def test_bad_text_gives_a_message_that_counts_as_the_list_does(page):
    load(page, "./#analysis")
    paste(page, "e5 d6")
    for text, message in [
        (f"e5 {MARKUP}", "Move 2: no such cell: '<img"),
        ("# uttt-zero games version=1 rules=codingame\ne5", "rules=codingame, not standard"),
        ("# only a comment", "holds no game"),
        (f'[Position "{Position().play("e5").digits}"]\nd6 d6', "Move 2: d6 is illegal"),
        ("1. e5 d6 2. a7 b2 3. e5 e4", "Move 5: e5 is illegal: the cell is taken"),
    ]:
        paste(page, text)
        expect(page.locator("#paste-note")).to_contain_text(message)
        assert (played(page), box(page).input_value()) == (["e5", "d6"], text)
    press(page, "Load the 4 moves before it")
    expect(page.locator("#analysis .move").last).to_have_text("4. b2")
    press(page, "Show the game")
    expect(box(page)).to_have_value("1. e5 2. d6 3. a7 4. b2")

    paste(page, "55 51 19")
    expect(page.locator("#paste-note")).to_contain_text("ambiguous")
    page.get_by_label("The notation is").select_option("board-cell")
    expect(listed(page)).to_have_text(["e5", "d6", "c7"])
    assert page.locator("img").count() == 1

    paste(page, "9/1ox6/6o2/9/1x7/7o1/5x3/8x/4o4 x 7")
    page.get_by_label("The notation is").select_option("utn")
    expect(page.locator("#analysis-status")).to_contain_text("in the bottom left board")


def test_a_notation_is_chosen_for_one_text(page):
    load(page, "./#analysis")
    paste(page, "55 51 99")
    page.get_by_label("The notation is").select_option("board-cell")
    expect(page.locator("#paste-note")).to_contain_text("Move 3")
    paste(page, "44 40")
    expect(page.locator("#paste-note")).to_contain_text("ambiguous")


def test_a_board_s_letter_and_a_cell_can_be_chosen_as_the_notation(page):
    load(page, "./#analysis")
    paste(page, "E5 E1")
    assert "legal as notation=letter-cell" in page.locator("#paste-note").inner_text()
    page.get_by_label("The notation is").select_option("letter-cell", timeout=5000)
    expect(listed(page)).to_have_text(["e5", "d6"])


def test_editing_a_refused_text_withdraws_the_offer_that_would_undo_the_edit(page):
    load(page, "./#analysis")
    paste(page, "e5 d6 d6")
    expect(offer := button(page, "Load the 2 moves before it")).to_be_visible()
    box(page).fill("e5 d6 a7 b2")
    assert not offer.is_visible()


def test_escape_leaves_typed_moves(page):
    load(page, "./#analysis")
    box(page).fill("e5 d6")
    page.keyboard.press("Escape")
    assert box(page).input_value() == "e5 d6"


def test_a_doubtful_paste_is_loaded_with_a_word_on_why(page):
    load(page, "./#analysis")
    paste(page, "A game of mine:\n1) e5 d6?\n2) a7 1-0")
    assert played(page) == ["e5", "d6", "a7"]
    expect(page.locator("#notices")).to_contain_text("Line 1 was taken for a title.")


def test_a_bad_variation_keeps_its_good_moves_and_the_text_outlasts_a_reload(page):
    load(page, "./#analysis")
    paste(page, text := "1. e5 2. d6 (2. f6 3. h8 4. j4) 3. a7")
    expect(page.locator("#notices")).to_contain_text("to the end (move 4: no such cell")
    visit(page, "Rules")
    reload(page)
    visit(page, "Analyse")
    assert (played(page), box(page).input_value()) == (["e5", "d6", "f6", "h8", "a7"], text)
    press(page, "Clear")
    expect(box(page)).to_have_value("")
    page.go_back()
    expect(box(page)).to_have_value(text)
