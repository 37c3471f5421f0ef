"""From text such as `uct@1000`, `runs/mine@100ms` or `level:expert` to a player."""

import math
import re
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import find_checkpoint, shipped_nets
from uttt_zero.base.settings import MOST_SIMULATIONS, Device, Rules, Settings, check_rules
from uttt_zero.game.position import Position
from uttt_zero.inference.opening import open_net
from uttt_zero.players.engine import EngineLimits, EnginePlayer
from uttt_zero.players.levels import find_level
from uttt_zero.players.minimax import MinimaxPlayer
from uttt_zero.players.net import PolicyPlayer, RulePlayer, SearchPlayer
from uttt_zero.players.openspiel import OpenSpielPlayer
from uttt_zero.players.player import Player, RandomPlayer
from uttt_zero.players.settings import play_settings_of, rule_search_of, split_settings
from uttt_zero.players.uct import UctPlayer
from uttt_zero.search.budget import LONGEST_SECONDS, Budget
from uttt_zero.search.config import SearchConfig
from uttt_zero.search.play_settings import PlaySettings
from uttt_zero.search.single_tree import BATCH_VISITS


class _Counts(NamedTuple):
    least: int
    default: int
    most: int = MOST_SIMULATIONS


_COUNTS = {
    "minimax": _Counts(1, 6, most=81),
    "uct": _Counts(1, 10_000),
    "openspiel": _Counts(2, 10_000),  # its first simulation only evaluates the root
}
_NET_COUNTS = _Counts(0, 200)
_ALMOST_WON = (7, 64, 17, 74, 22, 38, 23, 46, 15, 56, 21, 28, 16, 63, 4, 37)


class Conditions(Settings):
    """What players need to know of the games that they will play."""

    rules: Rules
    dead_draws: bool
    device: Device
    engine: EngineLimits = EngineLimits()


def load_player(
    spec: str,
    *,
    rules: Rules = "standard",
    seed: int | None = None,
    device: Device = "cpu",
    dead_draws: bool = True,
) -> Player:
    """The player `NAME`, `NAME@BUDGET`, `level:LEVEL` or `engine:COMMAND`, ready for a game.

    A name is `random`, `minimax`, `uct`, `openspiel`, a shipped net such as `net`, or the path of
    a checkpoint, ONNX file or run folder. A budget is simulations, minimax's depth, or a time such
    as `100ms`. A net's search settings may follow: `net@200:exploration=1.2`.
    """
    check_rules(rules)
    player = create_player(spec, Conditions(rules=rules, dead_draws=dead_draws, device=device))
    player.new_game(seed)
    return player


def create_player(spec: str, conditions: Conditions) -> Player:
    kind, _, rest = (spec := spec.strip()).partition(":")
    if kind == "engine":
        return EnginePlayer(rest, conditions.engine)
    bare, settings = split_settings(spec)
    if kind == "level":
        level = find_level(bare.partition(":")[2])
        player = _create(level.player, conditions, level.temperature, settings)
    else:
        player = _create(bare, conditions, 0, settings)
    # A few hasty moves load every kernel, so that no clock is running when that happens.
    for plies in (0, 1, len(_ALMOST_WON)):
        player.move(Position(conditions.rules).play(*_ALMOST_WON[:plies]), seconds=0.001)
    player.new_game()
    return player


def net_budget(spec: str) -> Budget:
    """The budget of `net@BUDGET`."""
    if not spec.startswith("net@"):
        raise InputError(f"player {spec}: should be net@BUDGET")
    return _budget(spec, spec.removeprefix("net@"), *_NET_COUNTS)


def _create(
    spec: str, conditions: Conditions, temperature: float, settings: dict[str, Any]
) -> Player:
    name, at, text = spec.rpartition("@")
    if not at or find_checkpoint(spec).exists():  # a path may hold an `@` of its own
        name, at = spec, ""
    if settings and name in ("random", *_COUNTS):
        raise InputError(f"player {spec}: only a net takes search settings")
    if name == "random":
        if at:
            raise InputError(f"player {spec}: random takes no budget")
        return RandomPlayer()
    if name not in _COUNTS and not (name and find_checkpoint(name).exists()):
        known = ", ".join(["random", *_COUNTS, *shipped_nets(), "level:NAME", "engine:COMMAND"])
        raise InputError(f"player {spec!r}: not one of {known}, and no such checkpoint or run")
    budget = _budget(spec, text if at else None, *_COUNTS.get(name, _NET_COUNTS))
    if name == "minimax":
        return MinimaxPlayer(budget, conditions.dead_draws)
    if name == "uct":
        return UctPlayer(budget, conditions.dead_draws)
    if name == "openspiel":
        if conditions.rules != "standard":
            raise InputError(f"player {spec}: OpenSpiel knows only rules=standard")
        return OpenSpielPlayer(budget)
    if settings and budget.effort == 0:
        raise InputError(f"player {spec}: it has no search to take settings")
    if "root" in settings and math.isinf(budget.effort):
        raise InputError(f"player {spec}: a root rule needs a count of simulations, not a time")
    search = (
        rule_search_of(spec, settings, int(budget.effort))
        if "root" in settings
        else play_settings_of(spec, settings, conditions.rules)
    )
    path = find_checkpoint(name, conditions.rules)
    return _net_player(path, budget, conditions, temperature, search)


def _budget(spec: str, text: str | None, least: int, default: int, most: int) -> Budget:
    if text is None:
        return Budget(effort=default)
    if re.fullmatch(r"[0-9]{1,9}(_[0-9]{3})*", text) and least <= int(text) <= most:
        return Budget(effort=int(text))
    if time := re.fullmatch(r"([0-9]*\.?[0-9]+) ?(ms|s)", text.lower()):
        seconds = float(time[1]) / (1000 if time[2] == "ms" else 1)
        if 0 < seconds <= LONGEST_SECONDS:
            return Budget(seconds=seconds)
    raise InputError(
        f"player {spec}: the budget should be {least} to {most}, or a time like 100ms, "
        f"up to {LONGEST_SECONDS}s"
    )


def _net_player(
    path: Path,
    budget: Budget,
    conditions: Conditions,
    temperature: float,
    search: SearchConfig | PlaySettings,
) -> Player:
    # A count gives the same moves on every CPU. On a clock, speed comes first.
    exact = math.isinf(budget.seconds)
    in_batches = budget.effort > BATCH_VISITS and isinstance(search, PlaySettings)
    net = open_net(path, conditions.device, exact, in_batches)
    if net.rules != conditions.rules:
        warnings.warn(f"{path} learned rules={net.rules}, not {conditions.rules}")
    if budget.effort == 0:
        return PolicyPlayer(net.backend, temperature)
    if isinstance(search, SearchConfig):
        return RulePlayer(net.backend, search, conditions.dead_draws)
    return SearchPlayer(net, budget, conditions.dead_draws, search)
