"""Leave a game's numbered (variations) out, however they are nested or wrapped over lines."""

from uttt_zero.game.tokens import pattern

_BRACKET = pattern(r"\((\s*\d+\.+(?:\s|[a-z]|$))?|\)")
_GAME_IN_BRACKETS = pattern(r"\s*\(\s*1\.(?!\.)")


class MainLine:
    def __init__(self) -> None:
        self.open_since = 0  # the line on which a variation began that has not ended
        self._depth = 0
        self._brackets_hold_games = False
        self._unsettled = ""  # a line that ends in "(": the next shows if a variation began

    def of(self, line: str, number: int) -> str:
        if not line.strip():
            return line
        kept = self._cut(self._unsettled + line, number)[len(self._unsettled) :]
        is_unsettled = not self._depth and kept.rstrip().endswith("(")
        self._unsettled = kept.rstrip() if is_unsettled else ""
        return kept

    def _cut(self, line: str, number: int) -> str:
        self._brackets_hold_games |= not self._depth and bool(_GAME_IN_BRACKETS.match(line))
        kept, start = "", 0
        for bracket in _BRACKET.finditer(line):
            if self._depth:
                self._depth += -1 if bracket[0] == ")" else 1
                start = bracket.end()
            elif bracket[1] and (line[: bracket.start()].strip() or not self._brackets_hold_games):
                kept += line[start : bracket.start()] + " "
                self._depth, self.open_since = 1, number
        if self._depth:
            return kept
        self.open_since = 0
        return kept + line[start:]
