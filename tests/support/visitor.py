"""What a person does on the page, and sees there."""

import json
from urllib.parse import urljoin, urlsplit

from helpers import SUPPORT
from playwright.sync_api import expect

from uttt_zero.game.notation import move_name

X_WINS = "b9 d9 c9 h8 f6 i7 h2 f4 g2 c4 i2 i4 a9 g9 d4 b2 e5".split()  # noqa: SIM905
MARKUP = "<img/src=x/onerror=alert()>"
AFTER_A_DOUBLE_PRESS = 550  # milliseconds
SCREENS = [(320, 568), (390, 844), (560, 800), (568, 320), (700, 900), (800, 600), (1240, 700)]
HAS_STARTED = "document.querySelector('nav [aria-current]')"


def names(position):
    return [move_name(move) for move in position.moves]


def load(page, address="."):
    page.goto(urljoin(page.url, address))
    page.wait_for_function(HAS_STARTED)


def reload(page):
    page.reload()
    page.wait_for_function(HAS_STARTED)


def link(moves):
    return f"./?actions={'+'.join(moves)}"


def cell(page, name):
    return page.locator(f"section:not([hidden]) [data-cell={name}]")


def play(page, *moves):
    for move in moves:
        cell(page, move).click(force=True)


def marks(page):
    """On the board on show, by cell."""
    shown = "all => all.map((mark) => [mark.parentNode.dataset.cell, mark.classList[1]])"
    return dict(page.locator("section:not([hidden]) .cells .mark").evaluate_all(shown))


def marks_after(moves):
    return {move: "xo"[number % 2] for number, move in enumerate(moves)}


def listed(page):
    """The moves of the list on show, with their marks and variations."""
    return page.locator("section:not([hidden]) .move b")


def played(page):
    return listed(page).all_inner_texts()


def headline(page):
    return page.locator("#play-status strong")


def seats(page):
    return page.locator("#play .seat b")


def recent(page):
    return page.locator("#recent-games .plain")


def box(page):
    return page.get_by_role("textbox")


def paste(page, text):
    box(page).fill(text)
    page.keyboard.press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True).first


def press(page, *buttons):
    for name in buttons:
        button(page, name).click()


def option(page, name):
    return page.get_by_role("radio", name=name, exact=True)


def choose(page, name):
    option(page, name).check()


def copy(page, what):
    press(page, f"Copy {what}")
    expect(page.locator("#paste-note")).to_have_text(f"The {what} is copied.")
    return page.evaluate("navigator.clipboard.readText()")


def visit(page, view):
    tab = page.locator("nav").get_by_role("link", name=view)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def await_review(page):
    expect(page.locator("#summary")).to_be_visible()
    expect(page.locator("#review-progress")).to_be_hidden(timeout=60_000)


def resize(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise(requestAnimationFrame)")


def assert_it_fits(page):
    for screen in SCREENS:
        resize(page, *screen)
        assert page.evaluate((SUPPORT / "overflows.js").read_text()) == [], screen


def store(page, entries, address="."):
    """Come back in a new tab to a browser that has kept these texts, and no others."""
    prefix = f"uttt-zero {urlsplit(urljoin(page.url, '.')).path} "
    script = """(entries) => {
        sessionStorage.clear();
        localStorage.clear();
        Object.assign(localStorage, entries);
    }"""
    page.evaluate(script, {prefix + name: text for name, text in entries.items()})
    load(page, address)


def match_entry(moves, seat="both", level="random", number=1, players=None):
    """A stored game. A higher number is a later one."""
    players = players or [{"seat": seat, "level": level, "from": 0}]
    name = f"{1_700_000_000_000 + number}-test"
    content = {"version": 1, "id": name, "used": number, "moves": " ".join(moves)}
    return {f"match standard {name}": json.dumps(content | {"players": players})}


def resume(page, moves, seat="both", level="random"):
    store(page, match_entry(moves, seat, level))
