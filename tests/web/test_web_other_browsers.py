"""One pass over every view in Firefox and in WebKit."""

import marionette
import pytest
import webkit
from helpers import SUPPORT, require
from visitor import X_WINS

from uttt_zero import Position

pytestmark = pytest.mark.slow

ENTER = "\ue007"


@pytest.fixture(params=["firefox", "webkit"])
def other(request, tmp_path):
    module, find, start = {
        "firefox": (marionette, marionette.find_firefox, marionette.firefox),
        "webkit": (webkit, webkit.find_webkit, webkit.webkit),
    }[request.param]
    require(find(), module.HOW_TO_GET_ONE)
    with start(tmp_path) as browser:
        yield browser


def test_it_plays_reviews_reloads_and_sets_up(other, address):
    other.send("Navigate", url=address)
    other.click("#levels [value=very-strong]")
    other.click("#play [data-cell=e5]")
    reply = other.text("#play-moves .o b")
    assert Position().play("e5", reply).side == "X"
    assert other.text("#play-status strong") == "Your move"

    other.click("nav [href='#analysis']")
    assert other.text("#study-title") == "You v Very strong"
    other.send("ElementClear", id=other.find("textarea"))
    other.type("textarea", " ".join(X_WINS) + ENTER)
    other.click(".tally button[aria-label^='14. g9']")
    assert other.text("#remark b") == "14. g9?"
    other.click("#try-best")
    other.send("Refresh")
    assert other.text(".variation [aria-current]") == "14. e5"
    other.find("#lines li")
    assert other.evaluate((SUPPORT / "overflows.js").read_text()) == []

    other.click("#set-up")
    other.click("#editor-clear")
    other.click("#editor [data-cell=a1]")
    assert other.text("#editor-status strong") == "O to move"
    other.click("nav [href='#about']")
    other.find("#about:not([hidden]) .winning-line path")
    other.click("nav [href='#play']")
    assert other.text("#play-moves .o b") == reply
    assert other.evaluate("document.querySelector('.banner:not([hidden])')") is None
