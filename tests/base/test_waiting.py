import re

from processes import wait_for

from uttt_zero.base import waiting as module
from uttt_zero.base.waiting import waiting


def test_a_long_wait_shows_its_innermost_step_and_a_short_one_nothing(monkeypatch, capsys):
    with waiting("Brief"):
        pass
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(module, "QUIET_SECONDS", 0.01)
    shown = []

    def until_shown(text):
        wait_for(lambda: shown.append(capsys.readouterr().err) or text in "".join(shown), 10)

    with waiting("Outer"):
        with waiting("Inner") as wait:
            until_shown("Inner (")
            wait.text = "Later"
            until_shown("Later (")
        until_shown("Outer (")
    assert all(re.fullmatch(r"\w+ \(\d+ s\)", line) for line in "".join(shown).split("\n")[:-1])
