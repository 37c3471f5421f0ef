"""The notations of a move. A list of moves is read by playing it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.settings import Notation
from uttt_zero.game.notation import FILES, MOVE_AT, parse_move
from uttt_zero.game.position import Position
from uttt_zero.records.tokens import (
    BOARD_AND_CELL,
    POINT,
    WINS,
    Token,
    is_numeric,
    pattern,
    value_of,
)

# A shorter list of moves is often legal in the wrong notation by chance.
_LEAST_MOVES_TO_TELL = 5
_COMPASS = ("nw", "n", "ne", "w", "c", "e", "sw", "s", "se")
_FROM_THE_TOP = (
    "a move such as b2a1 was read as a board and then a cell, with rows counted from the top: "
    "if they count from the bottom, this is the game's mirror image"
)


class Reading(NamedTuple):
    position: Position
    notes: tuple[str, ...] = ()  # what the user should know of how it was read
    result: str = ""  # as the text gives it


class _MoveError(InputError):
    def __init__(self, played: int, reason: object) -> None:
        super().__init__(f"move {played + 1}: {reason}")
        self.played = played


class _Spelling:
    def __init__(self, source: str, move: Callable[..., int]) -> None:
        self.pattern, self.move = pattern(source), move


_FROM_ZERO = _Spelling("([0-8])-?([0-8])", lambda board, cell: 9 * int(board) + int(cell))
_BOARD_AND_CELL = _Spelling(
    BOARD_AND_CELL,
    lambda a, b, c, d: 9 * FILES.index(a) + 27 * int(b) + FILES.index(c) + 3 * int(d) - 30,
)
# These spellings are unambiguous, so they are accepted in every notation.
_PLAIN = (
    _BOARD_AND_CELL,
    _Spelling("([a-i][1-9])", parse_move),
    _Spelling(r"[xo](\d\d?)", lambda index: parse_move(int(index))),
    _Spelling("([a-i])([a-i])", lambda board, cell: 9 * FILES.index(board) + FILES.index(cell)),
    _Spelling(f"({POINT})[/-]({POINT})", lambda b, c: 9 * _COMPASS.index(b) + _COMPASS.index(c)),
    _Spelling("@([0-8])([0-2])([0-2])", lambda b, row, col: 9 * int(b) + 3 * int(row) + int(col)),
)
_NAMED: dict[Notation, _Spelling] = {
    "index": _Spelling(r"(\d\d?)", lambda index: parse_move(int(index))),
    "board-cell": _Spelling("([1-9])-?([1-9])", lambda b, cell: 9 * int(b) + int(cell) - 10),
    "board-cell-0": _FROM_ZERO,
    "row-col": _Spelling("([0-8])-?([0-8])", lambda row, col: int(MOVE_AT[int(row), int(col)])),
    "openspiel": _FROM_ZERO,
    "letter-cell": _Spelling("([a-i])([1-9])", lambda b, cell: 9 * FILES.index(b) + int(cell) - 1),
}
_NUMERIC: list[Notation] = [name for name in _NAMED if name != "letter-cell"]


def move_of(word: str, position: Position, notation: Notation) -> int:
    """Return the move that `word` names in `notation`, without checking that it is legal."""
    if notation == "openspiel" and len(word) == 1 and position.forced_board is not None:
        word = f"{position.forced_board}{word}" if "0" <= word <= "8" else word
    for spelling in _PLAIN if notation == "auto" else (_NAMED[notation], *_PLAIN):
        if match := spelling.pattern.fullmatch(word):
            if word[0] in "xo":
                _check_side(word, position)
            return spelling.move(*match.groups())
    if not "0" <= word[:1] <= "9":
        raise InputError(f"no such cell: {word[:20]!r} (they run from a1 to i9)")
    if notation == "auto":
        raise _ambiguous([])
    raise InputError(f"no such cell in notation={notation}: {word[:20]}")


def play_moves(tokens: Sequence[Token], start: Position, notation: Notation) -> Reading:
    """Play the tokens from `start`. With "auto", use the one notation in which they are legal."""
    tokens = _without_full_stops(tokens)
    words = [token for token in tokens if token.kind == "move"]
    if notation != "auto":
        return _play(tokens, start, notation)
    if not words or not all(map(is_numeric, words)):
        try:
            return _play(tokens, start, notation)
        except _MoveError as error:
            try:
                reading = _play(tokens, start, "letter-cell")
            except _MoveError as other:
                raise _furthest({"auto": error, "letter-cell": other}) or error from None
            if len(words) < _LEAST_MOVES_TO_TELL:
                raise InputError(f"{error} (the moves are legal as notation=letter-cell)") from None
            return _told(reading, "letter-cell")
    is_utn = all("-" in word.text for word in words)
    names: Sequence[Notation] = ("board-cell", "row-col") if is_utn else _NUMERIC
    legal, faults = {}, dict[Notation, _MoveError]()
    for name in names:
        try:
            legal[name] = _play(tokens, start, name)
        except _MoveError as error:
            faults[name] = error
    if not legal and (furthest := _furthest(faults)):
        raise furthest
    if is_utn and not legal:
        raise InputError(f"{faults['board-cell']} (read as notation=board-cell)")
    if is_utn and list(legal) == ["board-cell"]:
        return legal["board-cell"]
    # Nearly any digits are legal actions of OpenSpiel.
    if len(legal) == 1 and "openspiel" not in legal and count_moves(words) >= _LEAST_MOVES_TO_TELL:
        [(name, reading)] = legal.items()
        return _told(reading, name)
    raise _ambiguous(list(legal))


def count_moves(tokens: Sequence[Token]) -> float:
    """Estimate the number of moves before the notation is known. A lone digit counts as half."""
    return sum(min(len(token.text), 2) / 2 for token in tokens if token.kind == "move")


def _told(reading: Reading, name: Notation) -> Reading:
    note = f"the moves were read as notation={name}, the only one in which they are legal"
    return reading._replace(notes=(note, *reading.notes))


def _furthest(faults: dict[Notation, _MoveError]) -> InputError | None:
    """Return the error of the notation that stayed legal longest, if it was clearly meant."""
    *_, second, name = sorted(faults, key=lambda name: faults[name].played)
    played = faults[name].played
    if name in ("auto", "openspiel") or played < max(
        _LEAST_MOVES_TO_TELL, faults[second].played + 1
    ):
        return None
    return InputError(f"{faults[name]} (read as notation={name})")


def _ambiguous(legal: list[Notation]) -> InputError:
    choices = f"{'they are legal as ' * bool(legal)}notation={' or '.join(legal or _NUMERIC)}"
    return InputError(f"bare numbers are ambiguous: name the notation ({choices})")


def _without_full_stops(tokens: Sequence[Token]) -> list[Token]:
    """Turn a number with a full stop into a move where it is one, like the 6 in `40 36 6.`"""
    plain = list(tokens)
    words = [token for token in tokens if token.kind == "move"]
    if not all(map(is_numeric, words)):
        return plain
    due = None
    for i, token in enumerate(tokens):
        if token.kind != "number":
            continue
        is_last = all(later.kind == "result" for later in tokens[i + 1 : i + 2])
        follows_number = i > 0 and plain[i - 1].kind == "number"
        if not words or follows_number or (is_last and value_of(token) != due):
            plain[i] = Token("move", token.text.rstrip(".):"))
        else:
            due = value_of(token) + 1
    return plain


def _play(tokens: Sequence[Token], start: Position, notation: Notation) -> Reading:
    position, played, first, result, notes = start, 0, 1, "", []
    left = list(reversed(tokens))
    while left:
        token = left.pop()
        try:
            if token.kind == "result":
                result = token.text
            elif result:
                raise InputError(f"{token.text[:20]} follows the result")
            elif token.kind == "side":
                _check_side(token.text, position)
                if not left or left[-1].kind != "move":
                    raise InputError(f"no move follows {token.text.upper()}")
            elif token.kind == "number":
                may_go_on = start.moves is None and not token.text.isdigit()
                if played == 0 and (value_of(token) < 2 or may_go_on):
                    first = value_of(token)
                notes += _check_number(token, left, played, first, start, notation)
            else:
                word = _whole_move(token.text, left, position, notation)
                position, played = position.play(move_of(word, position, notation)), played + 1
        except InputError as error:
            if token.text not in WINS or left:
                raise _MoveError(played, error) from None
            result = token.text
    is_from_the_top = any(_BOARD_AND_CELL.pattern.fullmatch(token.text) for token in tokens)
    return Reading(position, (*[_FROM_THE_TOP] * is_from_the_top, *notes[:1]), result)


def _whole_move(word: str, left: list[Token], position: Position, notation: Notation) -> str:
    """Return a move's whole text, popping its second digit from `left` if the two are apart."""
    if notation == "openspiel" and len(word) > 1 and "0" <= word[0] <= "9":
        raise InputError(f"no such action in notation=openspiel: {word[:20]}")
    is_free = notation == "openspiel" and position.forced_board is None
    if len(word) > 1 or not (is_free or notation in ("board-cell", "board-cell-0", "row-col")):
        return word
    if left and is_numeric(left[-1]) and len(left[-1].text) == 1:
        return word + left.pop().text
    if position.result is not None:
        raise InputError(f"{word} is illegal: the game is over")
    raise InputError(f"{word} is only half a move in notation={notation}")


def _check_side(word: str, position: Position) -> None:
    if word[0] != position.side.lower():
        raise InputError(f"{word}: it is {position.side}'s turn")


def _check_number(
    number: Token, left: list[Token], played: int, first: int, start: Position, notation: Notation
) -> list[str]:
    """Check a move number, which may count plies or pairs of them, and return any warnings.

    A wrong number is an error if it could hide a move.
    """
    if value_of(number) - first in (played, (played + (start.side == "O")) // 2):
        is_doubtful = not left and notation in _NUMERIC
        return [f"the closing {number.text} was read as a move's number"] * is_doubtful
    if played == 0:
        raise InputError(f"the moves begin at number {value_of(number)}, without those before")
    if number.text.isdigit() or notation in _NUMERIC:
        raise InputError(f"{number.text[:20]} is not the number of this move")
    return [f"move {played + 1} is numbered {value_of(number)}"]
