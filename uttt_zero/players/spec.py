"""From text such as `uct@1000` or `runs/mine@200` to a player."""

import re
import warnings
from pathlib import Path

import numpy as np

from uttt_zero.errors import InputError
from uttt_zero.files import find_checkpoint, shipped_nets
from uttt_zero.players.openspiel import OpenSpielPlayer
from uttt_zero.players.player import Player, RandomPlayer
from uttt_zero.players.uct import UctPlayer
from uttt_zero.settings import MOST_SIMULATIONS, Device, Rules, check_rules

DEFAULT_ROLLOUTS = 10_000
DEFAULT_NET_SIMULATIONS = 200


def load_player(
    spec: str, *, rules: Rules = "standard", seed: int | None = None, device: Device = "cpu"
) -> Player:
    """The player `NAME` or `NAME@SIMULATIONS`.

    A name is `random`, `uct`, `openspiel`, a shipped net such as `net`, or the path of a
    checkpoint or run folder. `rules` are those that it will play under.
    """
    check_rules(rules)
    name, budget = _split(spec.strip())
    rng = np.random.default_rng(seed)
    if name == "random":
        if budget is not None:
            raise InputError(f"player {spec}: random takes no budget")
        return RandomPlayer(rng)
    if name == "uct":
        return UctPlayer(_simulations(spec, budget, 1, DEFAULT_ROLLOUTS), rng)
    if name == "openspiel":
        if rules != "standard":
            raise InputError(f"player {spec}: OpenSpiel knows only rules=standard")
        # Its first simulation only evaluates the root.
        return OpenSpielPlayer(_simulations(spec, budget, 2, DEFAULT_ROLLOUTS), rng)
    path = find_checkpoint(name)
    if not name or not path.exists():
        known = ", ".join(["random", "uct", "openspiel", *shipped_nets()])
        raise InputError(f"player {spec!r}: not one of {known}, and there is no file {path}")
    simulations = _simulations(spec, budget, 0, DEFAULT_NET_SIMULATIONS)
    return _net_player(path, simulations, rules, device, rng)


def _split(spec: str) -> tuple[str, str | None]:
    """A path may hold an `@` of its own."""
    name, at, budget = spec.rpartition("@")
    return (name, budget) if at and not find_checkpoint(spec).exists() else (spec, None)


def _simulations(spec: str, budget: str | None, least: int, default: int) -> int:
    if budget is None:
        return default
    if not re.fullmatch(r"\d+(_\d+)*", budget) or not least <= int(budget) <= MOST_SIMULATIONS:
        raise InputError(
            f"player {spec}: the budget should be {least} to {MOST_SIMULATIONS} simulations"
        )
    return int(budget)


def _net_player(
    path: Path, simulations: int, rules: Rules, device: Device, rng: np.random.Generator
) -> Player:
    # Only nets need torch, which takes seconds to import.
    from uttt_zero.model.checkpoint import Checkpoint
    from uttt_zero.model.devices import create_backend
    from uttt_zero.players.net import NetPlayer

    checkpoint = Checkpoint.load(path)
    if checkpoint.rules != rules:
        warnings.warn(f"{path} learned rules={checkpoint.rules}, not {rules}", stacklevel=3)
    return NetPlayer(create_backend(checkpoint.build(), device), simulations, rng)
