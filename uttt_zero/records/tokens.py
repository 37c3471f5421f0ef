"""Cut a line of moves into tokens."""

import re
import unicodedata
from typing import Literal, NamedTuple, cast

from uttt_zero.base.settings import Notation

Kind = Literal["move", "number", "side", "result"]
WINS = {"1-0": "X", "0-1": "O"}  # in row-col notation these may also be cells
POINT = "(?:[ns][we]?|[wce])"
BOARD_AND_CELL = "([a-c])([1-3])([a-c])([1-3])"


class Token(NamedTuple):
    kind: Kind
    text: str


def pattern(source: str) -> re.Pattern[str]:
    """Compile a regex with ASCII character classes, so that it matches as in the web page's JS."""
    return re.compile(source, re.ASCII)


LETTERED_MOVE = pattern(rf"\b(?:[a-z]\d|[a-i]{{2}}\b|{POINT}/{POINT}\b)")
_LOOK_ALIKES = (
    (pattern(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]"), ""),
    (pattern(r"\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]"), "\n"),
    (pattern(r"[\u2010-\u2015\u2212\u2500\u2501\u2550]"), "-"),
    (pattern(r"[\u2502\u2503\u2551]"), "|"),
    (pattern(r"[\u2504-\u257f]"), "+"),
    (pattern(r"[\u2018-\u201f\u00ab\u00bb]"), "'"),
    (pattern(r"[\u00b7\u2022]"), "."),
    (pattern(r"\u2044"), "/"),
    (pattern(r"\u2192"), ">"),
)
_REWRITES = (
    (pattern(r"(?<![\w./-])(?:1/2 ?- ?1/2|0\.5 ?- ?0\.5)(?!\d)"), " draw "),
    (pattern(r"choose local board \d"), " "),  # OpenSpiel names the board again with the cell
    (pattern(r"local board (\d): ([xo])\((\d),(\d)\)"), r" \2 @\1\3\4 "),
    (pattern(r"\b(?:inaccuracy|mistake|blunder)\b(?:, \w\d was best)?"), " "),
    (pattern(r"(?<![\w.])[\d.]+%|\$\d+|\b(?:move|turn|ply) (?=\d)|\bplays\b"), " "),
    (pattern(r"\(([^()]*)\)"), r" \1 "),  # so that only 1) is a move number, and not (4, 1)
)
# 5.5 is a cell, but 1.5 5 is a move number and a cell.
_DOTTED_PAIR = pattern(r"(?<![\w.])(\d)\.(\d)(?!\.?\d|[\s,/-]+\d(?![\d.):]))")
_TABLE_ROW = pattern(rf"(\W*\d+\W+[xo]\W+(?:[a-i][1-9]|{POINT}/{POINT})[!?#+]*)[\s,;|](.*)")
_TOKEN = pattern(
    r"(?P<result>(?:drawn?|(?:[xo] )?resigns|[xo] (?:wins|won|has won))\b)"
    r"|(?P<pair>(?<![\d/-])\d[-/:]\d(?![-/]?\d))"
    r"|(?P<number>\d+(?:\.+|[):]))"
    r"|(?P<side>[xo](?:(?![a-z0-9])|(?=[a-i][1-9])))"
    rf"|(?P<move>{POINT}[/-]{POINT}\b|\b{BOARD_AND_CELL}\b|[a-z]+\d*|(?<![a-z0-9])-\d+|\d+)"
    r"""|[\s,;:.|/*>\[\]()"'`!?#+=_-]"""
    r"|(?P<other>\S+)"
)


def normalised(text: str) -> str:
    """Return the text in lower case, with plain ASCII spaces, dashes, quotes and line endings."""
    text = unicodedata.normalize("NFKC", text).lower()
    for look_alike, plain in _LOOK_ALIKES:
        text = look_alike.sub(plain, text)
    return text


def for_moves(notation: Notation) -> Notation:
    """Return the notation to read moves in: "auto" for a UTN layout, which describes no moves."""
    return "auto" if notation.startswith("utn") else notation


def is_numeric(token: Token) -> bool:
    return token.kind == "move" and token.text[0] in "0123456789"


def value_of(number: Token) -> int:
    return int(number.text.rstrip(".):")[:9])


def tokens_of(line: str, notation: Notation) -> list[Token]:
    """Split a line into tokens. Unknown text counts as a move, so that playing it fails."""
    for written, plain in _REWRITES:
        line = written.sub(plain, line)
    if notation not in ("index", "openspiel"):
        line = _DOTTED_PAIR.sub(r"\1-\2", line)
    row = _TABLE_ROW.fullmatch(line)
    if row and not LETTERED_MOVE.search(row[2]) and not re.search(r"(?a)\b[xo]\b", row[2]):
        line = row[1]  # the rest is other columns
    found = [(match.lastgroup, match[0]) for match in _TOKEN.finditer(line) if match.lastgroup]
    kinds = [kind for kind, _ in found]
    may_be_cell = kinds.count("pair") > 1 or (notation == "row-col" and "move" not in kinds)
    tokens = []
    for i, (kind, text) in enumerate(found):
        if kind == "pair":
            text = f"{text[0]}-{text[2]}"
            kind = "result" if text in WINS and not may_be_cell else "move"
        elif kind == "move" and text.isdigit() and _is_bare_number(found, i, notation):
            kind = "number"
        tokens.append(Token(cast(Kind, "move" if kind == "other" else kind), text))
    return tokens


def _is_bare_number(found: list[tuple[str, str]], i: int, notation: Notation) -> bool:
    """Return whether token `i` is a move number without its dot, judging by what follows it."""
    after = found[i + 1 : i + 3]
    if i == 0 and after and after[0][0] in ("side", "pair") and after[0][1] not in WINS:
        return True
    kind, text = next((token for token in after if token[0] != "side"), ("", ""))
    return notation in ("auto", "letter-cell") and kind == "move" and "a" <= text[0] <= "z"
