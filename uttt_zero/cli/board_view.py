"""Draw the board in a terminal. Whatever colour says, the characters say too."""

from collections.abc import Callable, Mapping

from rich.text import Text

from uttt_zero.game.notation import FILES, MOVE_AT
from uttt_zero.game.position import Position

SIDE_STYLE = {"X": "bold bright_red", "O": "bold bright_cyan"}
LEGEND = "* legal move   [ ] last move   a big X or O: that board is won"

_ALLOWED_STYLE = "yellow on grey19"
_HEAT_STYLES = ("on grey19", "on dark_green", "on green4", "black on green3", "black on green1")
# A won board's nine cells.
_BIG = {
    "X": ("  \\", "   ", "/  ", "   ", " X ", "   ", "  /", "   ", "\\  "),
    "O": (" /-", "---", "-\\ ", " | ", " O ", " | ", " \\-", "---", "-/ "),
}


def draw_board(position: Position, heat: Mapping[int, float] | None = None) -> Text:
    """With `heat`, each legal cell shows its share in per cent."""
    legal, boards = position.legal_moves, position.boards
    allowed = {move // 9 for move in legal}
    last = position.moves[-1] if position.moves else None

    def cell(move: int) -> Text:
        mark, owner = position[move], boards[move // 9]
        if mark and move == last:
            return Text(f"[{mark}]", f"{SIDE_STYLE[mark]} reverse")
        if owner in _BIG:
            return Text(_BIG[str(owner)][move % 9], SIDE_STYLE[str(owner)])
        if mark and owner == "draw":
            return Text(f" {mark.lower()} ", "dim")
        if mark:
            return Text(f" {mark} ", SIDE_STYLE[mark] + " on grey19" * (move // 9 in allowed))
        if move in legal and heat is not None:
            level = round((len(_HEAT_STYLES) - 1) * (heat[move] / max(heat.values())) ** 0.5)
            return Text(f"{min(99, round(100 * heat[move])):2} ", _HEAT_STYLES[level])
        return Text(" * ", _ALLOWED_STYLE) if move in legal else Text(" . ", "dim")

    return _grid(cell)


def _grid(cell: Callable[[int], Text]) -> Text:
    rule = Text("  +" + "---------+" * 3 + "\n", "dim")
    text = Text()
    for row, moves in enumerate(MOVE_AT.tolist()):
        if row % 3 == 0:
            text.append(rule)
        text.append(f"{9 - row} ")
        for column, move in enumerate(moves):
            text.append("|" * (column % 3 == 0), "dim").append(cell(move))
        text.append("|\n", "dim")
    letters = " ".join("".join(f" {letter} " for letter in FILES[i : i + 3]) for i in (0, 3, 6))
    return text.append(rule).append(f"   {letters}")
