"""`uttt-zero arena`."""

import json
from collections import Counter
from itertools import combinations
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from uttt_zero.arena.match import Match, play_match
from uttt_zero.arena.openings import Openings, distinct_openings
from uttt_zero.arena.ratings import Result, fit_ratings
from uttt_zero.arena.statistics import match_elo
from uttt_zero.cli.compose import Job
from uttt_zero.cli.output import console, elo_text, plain_table, tally_text
from uttt_zero.players.player import Player
from uttt_zero.players.spec import load_player
from uttt_zero.settings import Device, Format, GameCount, OpeningPlies, Rules, Seed, Settings


class ArenaConfig(Settings):
    players: Annotated[list[str], Field(min_length=2)]
    games: GameCount
    opening_plies: OpeningPlies
    rules: Rules
    seed: Seed
    device: Device
    format: Format


def parse(job: Job) -> ArenaConfig:
    return job.typed(ArenaConfig)


def run(config: ArenaConfig) -> None:
    rng = np.random.default_rng(config.seed)
    openings = distinct_openings(config.games // 2, config.opening_plies, config.rules, rng)
    players = {
        name: load_player(
            spec, rules=config.rules, seed=int(rng.integers(2**63)), device=config.device
        )
        for name, spec in zip(_unique_names(config.players), config.players, strict=True)
    }
    matches = {(a, b): _play(a, b, players, openings) for a, b in combinations(players, 2)}
    results = [Result(a, b, match.games, match.score) for (a, b), match in matches.items()]
    ratings = fit_ratings(results, fixed={list(players)[-1]: 0.0})
    report = {
        "rules": config.rules,
        "seed": config.seed,
        "matches": [_describe(a, b, match) for (a, b), match in matches.items()],
        "ratings": [
            {"player": name, **elo._asdict()}
            for name, elo in sorted(ratings.items(), key=lambda item: -item[1].elo)
        ],
    }
    if config.format == "json":
        print(json.dumps(report))
    else:
        _print_tables(report)


def _unique_names(specs: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for spec in specs:
        seen[spec] += 1
        names.append(spec if seen[spec] == 1 else f"{spec} ({seen[spec]})")
    return names


def _play(a: str, b: str, players: dict[str, Player], openings: Openings) -> Match:
    errors, title = console(stderr=True), f"{a} against {b}"
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    if not errors.is_terminal:
        errors.print(f"Playing {title}")
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(title, total=1)
        return play_match(
            players[a], players[b], openings, lambda share: bar.update(task, completed=share)
        )


def _describe(a: str, b: str, match: Match) -> dict[str, Any]:
    return {
        "a": a,
        "b": b,
        "games": match.games,
        **match.tally(),
        "score": match.score,
        "distinct": match.distinct,
        "forfeits": 0,  # every player runs in this process, where a fault ends the command
        **match_elo(match.scores)._asdict(),
    }


def _print_tables(report: dict[str, Any]) -> None:
    table = plain_table("Player", "Opponent", "W-D-L", "Score", "Elo (95%)", "Distinct", left=2)
    for match in report["matches"]:
        figures = tally_text(match), f"{match['score']:.3f}", elo_text(match)
        table.add_row(match["a"], match["b"], *figures, f"{match['distinct']}/{match['games']}")
    console().print(table)
    if len(report["ratings"]) > 2:
        table = plain_table("Player", "Elo (95%), joint fit")
        for rating in report["ratings"]:
            table.add_row(rating["player"], elo_text(rating))
        console().print("", table)
