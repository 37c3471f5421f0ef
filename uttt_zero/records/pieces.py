"""Cut a text into records: each a game or a position, on one line or on many."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote_plus

from uttt_zero.base.settings import Notation
from uttt_zero.records import fields
from uttt_zero.records.diagrams import find_diagrams
from uttt_zero.records.pictures import picture_row
from uttt_zero.records.tokens import LETTERED_MOVE, Token, normalised, pattern, tokens_of

LONGEST_LINE = 10_000  # characters; a line of JSON may be longer

Kind = Literal["heading", "tags", "picture", "caption", "moves", "row", "whole", "prose"]

_TAG = pattern(r"""\[(\w+)\s+(?:"((?:[^"\\]|\\.)*)"|'([^'\]]*)')\s*\]""")
_FIELD = pattern(
    r"(result|rules|winner|date|event|site|white|black|players?|termination"
    r"|[xo](?=: +[a-z]{3})) ?[:=]\s*(.*)"
)
_DRAWN_BOARD = pattern(r"\b([xo]\s*;)\s+(?=#[xo.@#]{8})")
_COMMENT = pattern(r"""(?<![a-z]{4})\{[^}]*(\}|$)|(?:^["']?|\s)(?:#|//).*|^```\w*$|^sep=.$""")
_LINK = pattern(r"(?:^|[?&;])(actions|state|then|check)=([^&#]*)")
_HEADING = pattern(r"\W*(?:game|round|line|puzzle) ?\d+\b")
_LABELS = "|".join([*fields.POSITION_KEYS, *fields.GAME_KEYS, "startpos", "game"])
_LABEL = pattern(rf"\W*(?:(?:{_LABELS})\b[\s:=]*)+")
_COLUMN_NAMES = pattern(
    r"\W*(?:move|ply|turn|no|side|player)"
    r"(?:\W+(?:move|side|player|[xo]|prior|visits|wins|draw|score))*\W*"
)
_STATUS = pattern(
    r"[xo] to (?:move|play)\b|(?:current player|forced board): |the game is drawn|a draw[.:]"
    r"|\* legal move|type a move such|[\s|]*a[\s|]+b[\s|]+c[\s|]+d[\s|]+e[\s|]+f[\s|g-i]+$"
)
_UNDER_PICTURE = pattern(
    r"each move's share|main line:|[a-i][1-9] +\d+\.\d%|[xo]>|[xo] (?:wins|has won)\.$"
)
_BRACKET = pattern(r"\((\s*\d+\.+(?:\s|[a-z]|$))?|\)")
_GAME_IN_BRACKETS = pattern(r"\s*\(\s*1\.(?!\.)")


@dataclass
class Record:
    """A game or a position in a text, or a piece of one until `grouping` has joined them."""

    kind: Kind
    line: int
    tokens: list[Token] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # "position" is where the moves start
    rows: list[list[str]] = field(default_factory=list)  # of a picture
    captions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    fault: str = ""


def pieces_of(text: str, notation: Notation) -> Iterator[Record]:
    """Classify each line of a normalised text, and yield the pieces of records that it holds."""
    reader, whole = _LineReader(notation), text.strip()
    value = fields.load_json(whole) if "\n" in whole else None
    if value is None and re.match(r"\{\s*\n\s*\"", whole):  # objects one after another
        value = fields.load_json("[" + re.sub(r"\n\}\s*\n\{", "},{", whole) + "]")
        if value is None:
            yield Record("whole", 1, fault="it is not valid JSON")
            return
    if value is not None and not _is_list_of_lines(value):
        yield from reader.of_json(value, 1 + text[: text.index(whole[0])].count("\n"))
        return
    for number, line in enumerate(text.split("\n"), start=1):
        yield from reader.of_line(line.strip(" "), number)
    if reader.open_comment:
        yield Record("whole", reader.open_comment, fault="the comment after { is never closed")
    elif since := reader.main_line.open_since:
        yield Record("whole", since, fault="the variation after ( is never closed")


def _is_list_of_lines(value: Any) -> bool:
    """Return whether a JSON value is a list of strings that hold whole games.

    Such a list is better read line by line, so that each game gets its own line number.
    """
    are_texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return are_texts and fields.holds_games(value)


class _LineReader:
    def __init__(self, notation: Notation) -> None:
        self.open_comment = 0  # the line on which an unclosed comment began, or 0
        self.main_line = _MainLine()
        self._notation = notation
        self._table: fields.Table | None = None
        self._is_under_picture = False

    def of_json(self, value: Any, number: int) -> Iterator[Record]:
        for entry in fields.json_entries(value):
            if entry is None:
                yield Record("whole", number, fault='the JSON has no "moves" or "position"')
            else:
                yield from self._of_entry(entry, number)
        if isinstance(value, list):
            yield Record("heading", number)

    def of_line(self, line: str, number: int) -> list[Record]:
        if self.open_comment:
            if "}" not in line:
                return []
            self.open_comment, line = 0, line.partition("}")[2]
        if not line.strip():
            return []
        value = fields.load_json(line.strip().rstrip(","))
        if isinstance(value, dict) or value == [] or (value and fields.holds_games(value)):
            return list(self.of_json(value, number))
        if re.match(r"""\[?\s*\{\s*["']\w+["']\s*:""", line):
            return [Record("whole", number, fault="it is not valid JSON")]
        if len(line) > LONGEST_LINE:
            return [Record("whole", number, fault=f"it has over {LONGEST_LINE:,} characters")]
        pieces = self._of_text(line, number)
        for piece in pieces:
            if piece.kind != "caption":
                self._is_under_picture = piece.kind == "picture"
        return pieces

    def _of_text(self, line: str, number: int) -> list[Record]:
        if (table := fields.table_under(line)) and not picture_row(line):
            self._table = table
            return [Record("heading", number)]
        if self._table and not line.startswith("#") and (row := self._table.row(line)):
            entry = fields.entry_of(row)
            if entry or not re.search("[a-z0-9]", line):
                return self._of_entry(entry, number) if entry else []
            return [Record("whole", number, fault="the row has no move or position")]
        tags = {key: double or single for key, double, single in _TAG.findall(line)}
        line = self._without_comments(_TAG.sub(" ", line), number)
        if tags:
            return [Record("tags", number, tags=tags), *self._of_record(line, number)]
        if cells := picture_row(line):
            return [Record("picture", number, rows=[cells])]
        if self._is_under_picture and line.startswith("position:") and find_diagrams(line):
            return [Record("caption", number, tags={"position": find_diagrams(line)[0]})]
        if self._is_under_picture and _UNDER_PICTURE.match(line):
            return []
        if named := _FIELD.match(line):
            return [Record("caption", number, tags={named[1]: named[2]})]
        return self._of_record(line, number)

    def _without_comments(self, line: str, number: int) -> str:
        line = _DRAWN_BOARD.sub(r"\1", line)
        if any(comment[1] == "" for comment in _COMMENT.finditer(line)):
            self.open_comment = number
        return self.main_line.of(_COMMENT.sub(" ", line), number).strip()

    def _of_entry(self, entry: fields.Entry, number: int) -> list[Record]:
        if len(entry.text) > LONGEST_LINE:
            return [Record("whole", number, fault=f"it has over {LONGEST_LINE:,} characters")]
        pieces = self._of_record(entry.text, number)
        for piece in pieces:
            piece.tags = entry.tags | piece.tags
            if piece.kind in ("moves", "prose"):
                piece.kind = "row" if entry.is_one_move else "whole"
        return pieces

    def _of_record(self, line: str, number: int) -> list[Record]:
        """Return the pieces of a line that may hold links, positions or moves."""
        if found := self._of_links(line, number) or self._of_diagrams(line, number):
            return found
        has_move = LETTERED_MOVE.search(line)
        if _STATUS.match(line) and (not has_move or line.startswith("type")):
            return [Record("caption", number, captions=[line])]
        if _COLUMN_NAMES.fullmatch(line):
            return []
        if heading := _HEADING.match(line):
            rest = line[heading.end() :]
            is_title = re.search("[a-z]{3}", rest) and not has_move
            return [Record("heading", number), *self._of_moves("" if is_title else rest, number)]
        return self._of_moves(line, number)

    def _of_moves(self, line: str, number: int) -> list[Record]:
        label = _LABEL.match(line)
        tokens = tokens_of(line[label.end() if label else 0 :], self._notation)
        words = " ".join(token.text for token in tokens if token.kind == "move")
        if re.search("[a-z]{3}", words) and not LETTERED_MOVE.search(words):
            return [Record("prose", number, tokens)]
        if tokens:
            return [Record("moves", number, tokens)]
        return [Record("whole", number)] if label and "start" in label[0] else []

    def _of_links(self, line: str, number: int) -> list[Record]:
        words = re.split(r"""[\s<>"'`*()\[\]]+""", line) if "=" in line else []
        links = dict.fromkeys(tuple(_LINK.findall(word)) for word in words)
        records = []
        for query in map(dict, links):
            content = normalised(unquote_plus(query.get("actions") or query.get("state") or ""))
            if "check" in query and query["check"] != link_check(content + query.get("then", "")):
                records.append(Record("whole", number, fault="the link is cut short or damaged"))
            elif content:
                diagrams = find_diagrams(content)
                tags = {"link": ""}
                tags |= {"position": diagrams[0]} if diagrams else {}
                moves = "" if diagrams else content.removeprefix("start")
                records.append(Record("whole", number, tokens_of(moves, self._notation), tags))
        if not records and re.match(r"\W*(?:https?://|(?:www\.)?uttt\.ai)", line):
            return [Record("whole", number, fault="the link has no state= or actions=")]
        return _noting_moves(" ".join(word for word in words if "=" not in word), records)

    def _of_diagrams(self, line: str, number: int) -> list[Record]:
        diagrams = find_diagrams(line)
        records = [Record("whole", number, tags={"position": text}) for text in diagrams]
        rest = line.rpartition(diagrams[-1])[2] if diagrams else ""
        if moves := re.match(r"\W*moves\b", rest):
            records[-1].tokens = tokens_of(rest[moves.end() :], self._notation)
            return records
        return _noting_moves(line if records else "", records)


def link_check(content: str) -> str:
    """Return the length and a hash of a link's moves or digits, which a cut would change."""
    signs, total = re.sub("[^a-z0-9]", "", content), 0
    for sign in signs:
        total = (37 * total + ord(sign)) % 65_521
    return f"{len(signs)}-{total:x}"


def _noting_moves(beside: str, records: list[Record]) -> list[Record]:
    """Add a warning if the ignored text beside a position or a link contains a move."""
    if records and (move := re.search(r"(?a)(?<![\w/.-])[a-i][1-9]\b", beside)):
        records[-1].notes.append(f"{move[0]} stands beside the position, and was not played")
    return records


class _MainLine:
    """A filter that removes numbered variations in brackets, even if nested or on many lines."""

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
