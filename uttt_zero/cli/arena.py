"""`uttt-zero arena`."""

import json
import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from uttt_zero.arena.openings import distinct_openings
from uttt_zero.arena.referee import Game
from uttt_zero.arena.statistics import Sprt
from uttt_zero.arena.tournament import Tournament
from uttt_zero.arena.workers import play_fixtures
from uttt_zero.cli.arena_view import print_standings, progress_bar
from uttt_zero.cli.compose import Job
from uttt_zero.errors import InputError
from uttt_zero.files import user_path
from uttt_zero.game.text_file import game_line, header
from uttt_zero.hardware import usable_cpus
from uttt_zero.players.spec import Conditions
from uttt_zero.settings import (
    Format,
    GameCount,
    OpeningPlies,
    Seed,
    SprtSettings,
)

# Before this many pairs, the variance that the test rests on is mostly guessed.
_LEAST_SPRT_PAIRS = 10


class ArenaConfig(Conditions, SprtSettings):
    players: Annotated[list[str], Field(min_length=2)]
    games: GameCount
    opening_plies: OpeningPlies
    seed: Seed
    workers: PositiveInt | None
    save: str | None
    sprt: bool
    format: Format

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.sprt and len(self.players) != 2:
            raise ValueError("sprt=true needs exactly two players")
        if self.workers and self.workers > usable_cpus():
            raise ValueError(f"workers={self.workers}, but there are {usable_cpus()} cores")
        return self


def parse(job: Job) -> ArenaConfig:
    config = job.typed(ArenaConfig)
    if config.save in (None, "auto"):
        return config
    path = user_path(str(config.save))
    if job.number is not None:
        path = path.with_stem(f"{path.stem}-{job.number}")
    if path.exists():
        raise InputError(f"save={path} already exists: name a new file")
    return config.model_copy(update={"save": str(path)})


def run(config: ArenaConfig) -> None:
    tournament, path = Tournament(config.players), _games_path(config.save)
    report: dict[str, Any] = {
        "rules": config.rules,
        "seed": config.seed,
        "saved": None,
        "sprt": None,
    }
    test = Sprt(config.elo0, config.elo1, config.error_rate)
    try:
        with _played(tournament, config) as pairs:
            for pair in pairs:
                tournament.add(pair)
                if path:
                    _save(path, pair, config, is_first=report["saved"] is None)
                    report["saved"] = str(path)
                if config.sprt:
                    scores = tournament.scores(*tournament.specs)
                    decision = test.decide(scores) if len(scores) >= _LEAST_SPRT_PAIRS else None
                    ratio = test.log_likelihood_ratio(scores)
                    report["sprt"] = {**test._asdict(), "llr": ratio, "decision": decision}
                    if decision:
                        break
    finally:  # a tournament that is cut short still shows what it has
        if matches := tournament.matches():
            report |= {"matches": matches, "ratings": tournament.ratings()}
            if config.format == "json":
                print(json.dumps(report))
            else:
                print_standings(report)


@contextmanager
def _played(tournament: Tournament, config: ArenaConfig) -> Iterator[Iterator[tuple[Game, Game]]]:
    rng = np.random.default_rng(config.seed)
    openings = distinct_openings(config.games // 2, config.opening_plies, config.rules, rng)
    fixtures = config.games // 2 * math.comb(len(config.players), 2)
    workers = min(config.workers or usable_cpus(), fixtures)
    conditions = Conditions(**{key: getattr(config, key) for key in Conditions.model_fields})
    pairs = play_fixtures(tournament.fixtures(openings, rng), tournament.specs, conditions, workers)
    with closing(pairs), closing(progress_bar(pairs, fixtures)) as shown:
        yield shown


def _games_path(save: str | None) -> Path | None:
    if save != "auto":
        return Path(save) if save else None
    stem = datetime.now().strftime("runs/arena/%Y%m%d-%H%M%S")
    names = (f"{stem}-{number}.txt" if number else f"{stem}.txt" for number in count())
    return next(path for path in map(Path, names) if not path.exists())


def _save(path: Path, pair: tuple[Game, Game], config: ArenaConfig, is_first: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8", errors="replace") as file:
        lines = "".join(game_line(game.moves, game.describe()) for game in pair)
        file.write(header(config.rules) * is_first + lines)
