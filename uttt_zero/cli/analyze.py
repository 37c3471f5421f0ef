"""`uttt-zero analyze`."""

import json
import sys
from dataclasses import asdict
from functools import cache, partial
from typing import TYPE_CHECKING

from pydantic import PositiveInt

from uttt_zero.base.errors import InputError
from uttt_zero.base.hardware import check_workers
from uttt_zero.base.job import parser
from uttt_zero.base.settings import Device, Format, Notation, Rules, Settings
from uttt_zero.base.terminal import console
from uttt_zero.game.parsing import read_games, read_one
from uttt_zero.game.position import Position
from uttt_zero.game.text_file import read_file_or_input

if TYPE_CHECKING:
    from uttt_zero.analysis.position import Analyst


class AnalyzeConfig(Settings):
    position: str | None
    file: str | None
    review: bool
    notation: Notation
    player: str
    rules: Rules | None
    dead_draws: bool
    threads: PositiveInt | None
    device: Device
    format: Format

    def check(self) -> None:
        if self.position is not None and self.file is not None:
            raise ValueError("give position= or file=, not both")
        check_workers(self.threads, "threads")


parse = parser(AnalyzeConfig)


def run(config: AnalyzeConfig) -> None:
    if config.file is not None:
        _analyze_file(config, config.file)
        return
    try:
        position, notes, _ = read_one(config.position or "", config.rules, config.notation)
        if fault := _review_fault(position, config):
            raise InputError(fault)
    except InputError as error:
        if config.format == "json":
            print(json.dumps({"error": str(error)}))
        raise
    _show(_analyst(config, position.rules), position, notes, config, {})


def _analyze_file(config: AnalyzeConfig, name: str) -> None:
    analyst_for = cache(partial(_analyst, config))
    count, faults, first_fault = 0, 0, ""
    text = read_file_or_input(name)
    for line, position, notes, error in read_games(text, config.rules, config.notation, name):
        count += 1
        if config.format == "text":
            console().print(f"Line {line}", style="bold underline")
        if position and not (error := _review_fault(position, config)):
            _show(analyst_for(position.rules), position, notes, config, {"line": line})
            continue
        faults, first_fault = faults + 1, first_fault or f"line {line}: {error}"
        as_json = json.dumps({"line": line, "error": error})
        print(as_json if config.format == "json" else f"error: {error}\n", flush=True)
    if faults:
        raise InputError(f"{faults} of {count} lines could not be read, first {first_fault}")


def _review_fault(position: Position, config: AnalyzeConfig) -> str:
    if config.review and position.moves is None:
        return "review=true needs a list of moves, and this is only a position"
    return ""


def _analyst(config: AnalyzeConfig, rules: Rules) -> "Analyst":
    from uttt_zero.analysis.position import Analyst  # slow to import, so after the quick checks

    return Analyst(config.player, rules, config.dead_draws, config.device, config.threads)


def _show(
    analyst: "Analyst",
    position: Position,
    notes: tuple[str, ...],
    config: AnalyzeConfig,
    place: dict[str, int],
) -> None:
    from uttt_zero.analysis.review import review_game
    from uttt_zero.cli.analysis_view import describe_analysis, describe_review

    for note in notes:
        where = f"line {place['line']}: " if place else ""
        print(f"warning: {where}{note}", file=sys.stderr)
    analysis = analyst.analyze(position)
    moves = review_game(analyst, position) if config.review else []
    if config.format == "json":
        review = {"review": [asdict(move) for move in moves]} if config.review else {}
        warnings = {"warnings": notes} if notes else {}
        print(json.dumps({**place, **analysis.to_dict(), **review, **warnings}), flush=True)
        return
    if config.review:
        console().print(describe_review(moves, analysis))
    else:
        console().print(describe_analysis(position, analysis), crop=False)
    if place:
        print()
