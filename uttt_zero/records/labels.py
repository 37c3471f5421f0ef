"""Files of labelled positions: a JSON object on each line. `docs/formats.md` has the fields."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeFloat
from pydantic_core import to_json

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import check_version
from uttt_zero.base.settings import Rules, Settings, naming_bad_keys
from uttt_zero.game.notation import NAMES, move_name, parse_move
from uttt_zero.game.position import Position
from uttt_zero.game.rules import MOVES
from uttt_zero.records.parsing import read_one
from uttt_zero.records.text_file import MOST_LINES

VERSION = 1
_LONGEST_LINE = 100_000


class Label(NamedTuple):
    """A player's value and policy for a position, from the view of the side to move."""

    position: Position
    wdl: Array  # float [3]
    policy: Array  # float [81], which sums to 1 over the legal moves
    best: tuple[int, ...]  # the moves that seem as good as any
    is_proven: bool = False


def label_lines(labels: Sequence[Label], player: str) -> bytes:
    """Return the labels' lines of a file. Each number has four decimals."""
    policies = np.array([label.policy for label in labels], float).round(4)
    wdls = np.array([label.wdl for label in labels], float).round(4).tolist()
    rows, moves = policies.nonzero()
    entries = zip(
        map(NAMES.__getitem__, moves.tolist()), policies[rows, moves].tolist(), strict=True
    )
    sizes, lines = np.bincount(rows, minlength=len(labels)).tolist(), []
    for (position, _, _, best, is_proven), wdl, size in zip(labels, wdls, sizes, strict=True):
        fields = {"version": VERSION, "position": position.digits, "rules": position.rules}
        fields |= {"wdl": wdl, "policy": dict(islice(entries, size))}
        fields |= {"best": [NAMES[move] for move in best], "proven": is_proven, "player": player}
        lines.append(to_json(fields) + b"\n")
    return b"".join(lines)


class _Line(Settings):
    model_config = ConfigDict(extra="ignore")
    version: int = VERSION
    position: str
    rules: Rules | None = None
    wdl: tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat] | None = None
    value: Annotated[float, Field(ge=-1, le=1)] | None = None
    policy: dict[str, NonNegativeFloat] | list[NonNegativeFloat] | None = None
    best: list[int | str] | int | str | None = None


def holds_labels(path: Path) -> bool:
    """Return whether a file holds labels, judging by its first line of data."""
    for _, line in _lines(path):
        try:
            fields = dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            return False
        return "position" in fields and bool(fields.keys() & {"wdl", "value", "policy", "best"})
    return False


def read_labels(path: Path, rules: Rules) -> Iterator[Label]:
    for number, line in _lines(path):
        try:
            with naming_bad_keys():
                fields = _Line.model_validate(_object_of(line))
            check_version(path, fields.version, VERSION)
            yield _label_of(fields, rules)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), start=1):
                if number > MOST_LINES:
                    raise InputError(f"{path} has over {MOST_LINES:,} lines: split it")
                if line.strip() and not line.startswith("#"):
                    yield number, line
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _object_of(line: str) -> Any:
    try:
        return {**json.loads(line)}
    except (ValueError, TypeError, RecursionError):
        raise InputError("it should be one whole JSON object, as the first line is") from None


def _label_of(fields: _Line, rules: Rules) -> Label:
    if fields.rules not in (None, rules):
        raise InputError(f"its label is for rules={fields.rules}, not {rules}")
    if (position := read_one(fields.position, rules, "auto").position).result:
        raise InputError("the game is over, so there is no move to learn")
    if fields.wdl is not None:
        wdl = np.array(fields.wdl)
    elif (value := fields.value) is not None:
        wdl = np.array([max(value, 0), 1 - abs(value), max(-value, 0)])
    else:
        raise InputError("it needs a wdl or a value")
    if abs(wdl.sum() - 1) > 0.02:
        raise InputError(f"wdl should be three chances that sum to 1, not {wdl.sum():g}")
    named = [] if fields.best is None else fields.best
    best = tuple(map(parse_move, named if isinstance(named, list) else [named]))
    policy = _policy_of(fields.policy, best)
    if illegal := sorted({*np.flatnonzero(policy).tolist(), *best} - {*position.legal_moves}):
        raise InputError(f"its move {move_name(illegal[0])} is illegal there")
    return Label(position, wdl / wdl.sum(), policy / policy.sum(), best)


def _policy_of(given: dict[str, float] | list[float] | None, best: tuple[int, ...]) -> Array:
    if isinstance(given, list) and len(given) != MOVES:
        raise InputError(f"a policy as a list should have {MOVES} weights, not {len(given)}")
    policy = np.array(given, float) if isinstance(given, list) else np.zeros(MOVES)
    if isinstance(given, dict):
        policy[[parse_move(name) for name in given]] = list(given.values())
    elif given is None:
        policy[list(best)] = 1
    if not 0 < policy.sum() < np.inf:
        raise InputError("it needs a policy, or a best move")
    return policy
