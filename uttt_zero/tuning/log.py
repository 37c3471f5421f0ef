"""A tuning's log, which is all that a resume needs: its subject, then a line for each pair."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import append_whole, check_version
from uttt_zero.base.settings import Settings

VERSION = 1
_MOST_BYTES = 64 * 2**20  # twice what the most games take


class Outcome(Settings):
    signs: list[Literal[-1, 1]]
    lead: Literal[-2, -1, 0, 1, 2]


def append(path: Path, outcome: Outcome) -> None:
    append_whole(path, f"{outcome.model_dump_json()}\n".encode())


def open_log(path: Path, subject: dict[str, Any]) -> list[Outcome]:
    """Start it, or read it back. It is refused if it is of another `subject`."""
    if not path.exists() or not path.stat().st_size:  # as a full disk leaves it
        heading = {"kind": "tuning", "version": VERSION, **subject}
        append_whole(path, f"{json.dumps(heading)}\n".encode())
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is over {_MOST_BYTES >> 20} MiB, and so no log of a tuning")
    first, *lines = (text := path.read_text("utf-8-sig", errors="replace")).split("\n")
    _check_heading(path, first, subject)
    outcomes = [
        _outcome(f"{path}, line {number}", line, len(subject["knobs"]))
        for number, line in enumerate(lines, start=2)
        if line.strip()
    ]
    if not text.endswith("\n"):
        append_whole(path, b"\n")
    return outcomes


def _check_heading(path: Path, line: str, subject: dict[str, Any]) -> None:
    try:
        heading = dict(json.loads(line))
    except (ValueError, TypeError):
        heading = {}
    if heading.get("kind") != "tuning":
        raise InputError(f"{path} is not the log of a tuning")
    check_version(path, heading.get("version"), VERSION)
    for key, value in subject.items():
        if json.dumps(heading.get(key)) != json.dumps(value):
            raise InputError(f"{path} was begun with {key} {heading.get(key)}: name another out=")


def _outcome(place: str, line: str, knobs: int) -> Outcome:
    try:
        if len((outcome := Outcome.model_validate_json(line)).signs) == knobs:
            return outcome
    except ValidationError:
        pass
    raise InputError(f"{place} is damaged: delete that line to go on")
