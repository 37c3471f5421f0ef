"""One pass over every view in a second browser."""

import pytest
from helpers import SUPPORT
from visitor import X_WINS

from uttt_zero import Position

pytestmark = pytest.mark.slow

ENTER = "\ue007"


def test_firefox_plays_reviews_reloads_and_sets_up(firefox, address):
    firefox.send("Navigate", url=address)
    firefox.click("#levels [value=very-strong]")
    firefox.click("#play [data-cell=e5]")
    reply = firefox.text("#play-moves .o b")
    assert Position().play("e5", reply).side == "X"
    assert firefox.text("#play-status strong") == "Your move"

    firefox.click("nav [href='#analysis']")
    assert firefox.text("#study-title") == "You v Very strong"
    firefox.send("ElementClear", id=firefox.find("textarea"))
    firefox.type("textarea", " ".join(X_WINS) + ENTER)
    firefox.click(".tally button[aria-label^='14. g9']")
    assert firefox.text("#remark b") == "14. g9?"
    firefox.click("#try-best")
    firefox.send("Refresh")
    assert firefox.text(".variation [aria-current]") == "14. e5"
    firefox.find("#lines li")
    assert firefox.evaluate((SUPPORT / "overflows.js").read_text()) == []

    firefox.click("#set-up")
    firefox.click("#editor-clear")
    firefox.click("#editor [data-cell=a1]")
    assert firefox.text("#editor-status strong") == "O to move"
    firefox.click("nav [href='#about']")
    firefox.find("#about:not([hidden]) .winning-line path")
    firefox.click("nav [href='#play']")
    assert firefox.text("#play-moves .o b") == reply
    assert firefox.evaluate("document.querySelector('.banner:not([hidden])')") is None
