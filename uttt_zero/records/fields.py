"""Records whose parts have names: JSON objects, and the rows of a table under its header."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.records.diagrams import find_diagrams
from uttt_zero.records.text_file import MOST_LINES
from uttt_zero.records.tokens import normalised, pattern

POSITION_KEYS = ("position", "fen", "utn", "state", "start")
GAME_KEYS = ("moves", "actions", "history")
# The columns of one move, by preference.
_MOVE_KEYS = (
    *(("board", "cell"), ("row", "col"), ("row", "column")),
    *(("cell",), ("square",), ("x", "o"), ("position",), ("move",), ("action",)),
)
_NUMBER_KEYS = ("ply", "#", "n", "no", "number", "turn", "move")
_SIDE_KEYS = ("side", "player", "mark", "turn")
_DEEPEST = 8
_MOST_ITEMS_OF_A_GAME = 1000
_NAME = pattern(r"[a-z#_ ./()%-]*\d?")

Fields = dict[str, Any]


class Entry(NamedTuple):
    text: str  # the moves or position, written as a plain line
    tags: dict[str, str]
    is_one_move: bool = False


class Table(NamedTuple):
    separator: str
    names: list[str]

    def row(self, line: str) -> Fields | None:
        cells, last = _cells(line, self.separator), len(self.names) - 1
        if len(cells) < 2:
            return None
        return dict(zip(self.names, [*cells[:last], " ".join(cells[last:])], strict=False))


def table_under(line: str) -> Table | None:
    """Return the table that this line is the header of, or None if it is not a header."""
    separator = next((mark for mark in "\t|;," if mark in line), None)
    if separator is None or line.startswith("# ") or re.search(r"(?a)\b[a-i][1-9]\b", line):
        return None
    names = [name.rstrip(".") for name in _cells(line, separator)]
    keys = (*((key,) for key in POSITION_KEYS + GAME_KEYS), *_MOVE_KEYS)
    is_known = any(set(columns) <= set(names) for columns in keys) and set(names) - {*"xo", ""}
    return Table(separator, names) if is_known and all(map(_NAME.fullmatch, names)) else None


def entry_of(fields: Fields) -> Entry | None:
    tags = {key: _text(fields[key]) for key in ("rules", "result", "game") if fields.get(key)}
    position, moves = (_first(fields, keys) for keys in (POSITION_KEYS, GAME_KEYS))
    if diagrams := find_diagrams(_text(position or "")):
        # Beside a position, actions and lists of objects are its choices, and not a game.
        played = fields.get("moves")
        is_game = isinstance(played, str) or (isinstance(played, list) and not _has_objects(played))
        if played and is_game:
            return Entry(_text(played), {**tags, "position": diagrams[0]})
        return Entry(_text(position), tags)
    names_a_cell = len(_text(position)) <= 5 and fields.keys() & {*_SIDE_KEYS, "ply", "move"}
    if moves is not None or (position is not None and not names_a_cell):
        return Entry(_text(position if moves is None else moves), tags)
    move = "" if fields.keys() & GAME_KEYS else _move_text(fields)
    return Entry(move, tags, is_one_move=True) if move else None


def load_json(text: str) -> list[Any] | Fields | None:
    """Parse a JSON object or list, and return None if the text is neither."""
    try:
        return json.loads(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def json_entries(value: Any, depth: int = 0) -> Iterator[Entry | None]:
    """Yield the entries in a JSON value, with None for each object that holds no game."""
    if depth > _DEEPEST:
        yield None
    elif isinstance(value, dict):
        if entry := entry_of(value):
            yield entry
            return
        inner = [
            item
            for key, item in value.items()
            if isinstance(item, dict)
            or _has_objects(item)
            or (isinstance(item, list) and key in ("games", "positions"))
        ]
        found = [list(json_entries(item, depth + 1)) for item in inner]
        yield from [entry for some in found if any(some) for entry in some] or [None]
    elif isinstance(value, list) and len(value) > MOST_LINES:
        raise InputError(f"a JSON list has over {MOST_LINES:,} games: split it")
    elif isinstance(value, list) and (_has_objects(value) or holds_games(value)):
        for item in value:
            yield from json_entries(item, depth + 1)
    else:
        yield Entry(_text(value), {})


def holds_games(items: list[Any]) -> bool:
    """Return whether a list holds whole games, rather than the moves of one game."""
    return len(items) > _MOST_ITEMS_OF_A_GAME or any(
        len(text) > 40 or len(re.findall("[a-z0-9/-]+", text)) > 2 for text in map(_text, items)
    )


def _has_objects(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _first(fields: Fields, keys: tuple[str, ...]) -> str | list[Any] | None:
    values = (fields.get(key) for key in keys)
    return next((value for value in values if isinstance(value, str | list) and value != ""), None)


def _move_text(fields: Fields) -> str:
    columns = next((keys for keys in _MOVE_KEYS if all(key in fields for key in keys)), ())
    parts = [_text(fields[key], _DEEPEST - 1) for key in columns]
    is_compass = columns == ("board", "cell") and re.fullmatch("[a-z]+", "".join(parts))
    if not (move := ("/" if is_compass else " ").join(parts).strip()):
        return ""
    others = {key: _text(value, _DEEPEST) for key, value in fields.items() if key not in columns}
    numbers = [f"{others[k]}." for k in _NUMBER_KEYS if re.fullmatch("[0-9]+", others.get(k, ""))]
    sides = [others[key] for key in _SIDE_KEYS if others.get(key) in ("x", "o")]
    return " ".join([*numbers[:1], *sides[:1], move])


def _text(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return " ".join(normalised(value).split())
    if isinstance(value, list) and depth < _DEEPEST:
        return ", ".join(_text(item, depth + 1) for item in value) if value else "start"
    if isinstance(value, dict) and depth < _DEEPEST:
        return _move_text(value) or "{}"
    is_whole = isinstance(value, int | float) and not isinstance(value, bool) and value % 1 == 0
    return str(int(value)) if is_whole else "{}"


def _cells(line: str, separator: str) -> list[str]:
    """Split a table's row into cells, by a regex that the web page can share: it has no `csv`."""
    cell = rf'(?:^|[{separator}]) *("(?:[^"]|"")*"|[^{separator}]*)([^{separator}]*)'
    return ["".join(parts).strip(' "*`') for parts in re.findall(cell, f" {line.strip('|')}")]
