"""Create a player from a spec such as `uct@1000`, `net@200:exploration=1.2` or `level:expert`."""

import json
import math
import re
import warnings
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import Any

from omegaconf import OmegaConf
from pydantic import NonNegativeFloat

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import content_hash, find_checkpoint, shipped, shipped_nets
from uttt_zero.base.own.code import admit, targets_in
from uttt_zero.base.settings import (
    MOST_SIMULATIONS,
    Device,
    Rules,
    Settings,
    can_play,
    flatten,
    naming_bad_keys,
    rules_named,
)
from uttt_zero.base.waiting import waiting
from uttt_zero.game.position import Position
from uttt_zero.inference.loading import open_net
from uttt_zero.players.classical import MinimaxPlayer, UctPlayer
from uttt_zero.players.engine import EngineLimits, EnginePlayer
from uttt_zero.players.net import PolicyPlayer, RulePlayer, SearchPlayer
from uttt_zero.players.openspiel import OpenSpielPlayer
from uttt_zero.players.player import Player, RandomPlayer
from uttt_zero.search.config import RULE_KEYS, SearchConfig, warn_of_ignored_keys
from uttt_zero.search.play_settings import LONGEST_SECONDS, PLAYING, Budget, PlaySettings
from uttt_zero.search.rules import heads_read_by

Keys = dict[str, Any]  # a player's own search settings
_RULE_KEYS = ("root", "select", "exploration", "first_play_reduction", *chain(*RULE_KEYS.values()))
# Each player's least, default and greatest budget. OpenSpiel's first simulation only evaluates the
# root.
_COUNTS = {
    "minimax": (1, 6, 81),
    "uct": (1, 10_000, MOST_SIMULATIONS),
    "openspiel": (2, 10_000, MOST_SIMULATIONS),
}
# Shorter searches stay in float32, so that they agree with exports and with other CPUs.
_LONG_SEARCH = 10_000
_NET_COUNTS = 0, 200, MOST_SIMULATIONS
_ALMOST_WON = (7, 64, 17, 74, 22, 38, 23, 46, 15, 56, 21, 28, 16, 63, 4, 37)


class Level(Settings):
    player: str
    temperature: NonNegativeFloat = 0.0


@cache
def levels() -> dict[str, Level]:
    """Return the difficulty levels by name, from the weakest up."""
    entries: Any = OmegaConf.to_container(OmegaConf.load(shipped("configs") / "levels.yaml"))
    return {name: Level(**entry) for name, entry in entries.items()}


def find_level(name: str) -> Level:
    key = name.strip().lower().replace("_", "-").replace(" ", "-")
    if key not in levels():
        raise InputError(f"no such level: {name} (there are {', '.join(levels())})")
    return levels()[key]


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
    """Load the player `NAME`, `NAME@BUDGET`, `level:LEVEL` or `engine:COMMAND`, ready for a game.

    A name is `random`, `minimax`, `uct`, `openspiel`, a shipped net such as `net`, or the path of
    a checkpoint, ONNX file or run folder. A budget is simulations, minimax's depth, or a time such
    as `100ms`. A net's search settings may follow: `net@200:exploration=1.2`.
    """
    rules = rules_named(rules)
    player = create_player(spec, Conditions(rules=rules, dead_draws=dead_draws, device=device))
    player.new_game(seed)
    return player


@waiting("Loading the player")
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


def runs_code(spec: str) -> bool:
    """Return whether a player starts a program, or imports a search rule."""
    return spec.strip().startswith("engine:") or any(targets_in(split_settings(spec.strip())[1]))


def net_digest(spec: str, rules: Rules) -> str | None:
    """Return a hash of the file that a player's net comes from, or None if there is none."""
    if (spec := spec.strip()).startswith("engine:"):
        return None
    kind, _, level = (bare := split_settings(spec)[0]).partition(":")
    name, _ = split_budget(find_level(level).player if kind == "level" else bare)
    if name in ("random", *_COUNTS) or not (path := find_checkpoint(name, rules)).is_file():
        return None
    return content_hash(path).hex()[:12]


def split_budget(spec: str) -> tuple[str, str | None]:
    name, at, budget = spec.rpartition("@")
    is_bare = not at or find_checkpoint(spec).exists()  # a path may hold an `@` of its own
    return (spec, None) if is_bare else (name, budget)


def net_budget(spec: str) -> Budget:
    if not spec.startswith("net@"):
        raise InputError(f"player {spec}: should be net@BUDGET")
    return _budget(spec, spec.removeprefix("net@"), *_NET_COUNTS)


def check_move_budget(move: str) -> None:
    try:
        net_budget(f"net@{move}")
    except InputError:
        raise InputError(f"move={move}: should be a count, or a time like 1ms") from None


def _create(spec: str, conditions: Conditions, temperature: float, settings: Keys) -> Player:
    name, text = split_budget(spec)
    if settings and name in ("random", *_COUNTS):
        raise InputError(f"player {spec}: only a net takes search settings")
    if name == "random":
        if text is not None:
            raise InputError(f"player {spec}: random takes no budget")
        return RandomPlayer()
    if name.endswith(".py"):
        raise InputError(
            f"player {spec}: a Python module is no player. Give its object to play_arena, or if it "
            "speaks the engine protocol, write engine:python FILE"
        )
    if name not in _COUNTS and not (name and find_checkpoint(name).exists()):
        known = ", ".join(["random", *_COUNTS, *shipped_nets(), "level:NAME", "engine:COMMAND"])
        raise InputError(f"player {spec!r}: not one of {known}, and no such checkpoint or run")
    budget = _budget(spec, text, *_COUNTS.get(name, _NET_COUNTS))
    if name == "minimax":
        return MinimaxPlayer(budget, conditions.dead_draws)
    if name == "uct":
        return UctPlayer(budget, conditions.dead_draws)
    if name == "openspiel":
        if conditions.rules != "standard":
            raise InputError(f"player {spec}: OpenSpiel knows only rules=standard")
        return OpenSpielPlayer(budget)
    return _net_player(spec, name, budget, conditions, temperature, settings)


def _net_player(
    spec: str, name: str, budget: Budget, conditions: Conditions, temperature: float, settings: Keys
) -> Player:
    if settings and budget.effort == 0:
        raise InputError(f"player {spec}: it has no search to take settings")
    has_rule = "root" in settings or "select" in settings
    if has_rule and math.isinf(budget.effort):
        raise InputError(f"player {spec}: a search rule needs a count of simulations, not a time")
    search: SearchConfig | PlaySettings = (
        _rule_search_of(spec, settings, int(budget.effort))
        if has_rule
        else _play_settings_of(spec, settings, conditions.rules)
    )
    heads = heads_read_by(search) if isinstance(search, SearchConfig) else []
    path = find_checkpoint(name, conditions.rules)
    net = open_net(path, conditions.device, heads, budget.effort >= _LONG_SEARCH)
    if not can_play(net.rules, conditions.rules):
        raise InputError(
            f"{path} learned rules={net.rules}, so it has never seen a won board that is open. "
            f"Train a net for these rules: uttt-zero train rules={conditions.rules}"
        )
    if net.rules != conditions.rules:
        warnings.warn(f"{path} learned rules={net.rules}, not {conditions.rules}")
    if budget.effort == 0:
        return PolicyPlayer(net.backend, temperature)
    if isinstance(search, SearchConfig):
        return RulePlayer(net.backend, search, conditions.dead_draws)
    return SearchPlayer(net, budget, conditions.dead_draws, search)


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


def split_settings(spec: str) -> tuple[str, Keys]:
    """Split a spec into the bare player and its `:key=value` search settings."""
    found = re.search(r"(:\s*[\w.]+\s*=[^:/=]*)+$", spec)
    if not found or find_checkpoint(spec).exists():
        return spec, {}
    pairs = [re.sub(r"\s", "", pair).removeprefix("search.") for pair in found[0].split(":")[1:]]
    keys = [pair.partition("=")[0] for pair in pairs]
    if twice := [key for key in keys if keys.count(key) > 1]:
        raise InputError(f"player {spec}: {twice[0]} is set twice")
    try:
        values: Any = OmegaConf.to_container(OmegaConf.from_dotlist(pairs))
    except Exception:  # YAML's errors, and OmegaConf's
        raise InputError(f"player {spec}: its settings cannot be read") from None
    return spec[: found.start()], values


def settings_text(search: SearchConfig) -> str:
    """Return the `:key=value` settings with which a player searches as this does, with no noise."""
    keys = {"root", "select", "exploration", "first_play_reduction"}
    keys |= {"considered_moves"} if search.root == "gumbel" else set()
    keys |= {"value_scale"} if "gumbel" in (search.root, search.select) else set()
    values = ((key, json.dumps(value)) for key, value in flatten(search.model_dump(include=keys)))
    return "".join(f":{key}={text.replace(':', '.')}" for key, text in values)


def _play_settings_of(spec: str, settings: Keys, rules: Rules) -> PlaySettings:
    for rule, keys in RULE_KEYS.items():
        if theirs := [key for key in settings if key in keys]:
            raise InputError(f"player {spec}: {theirs[0]} needs :root={rule}")
    _check_keys(spec, settings, [*PlaySettings.model_fields, "root", "select"])
    with naming_bad_keys(within=f"player {spec}"):
        return PlaySettings(**PLAYING[rules].model_dump() | settings)


def _rule_search_of(spec: str, settings: Keys, simulations: int) -> SearchConfig:
    _check_keys(spec, settings, _RULE_KEYS)
    with naming_bad_keys(within=f"player {spec}"):
        config = SearchConfig(simulations=simulations, **settings)
    admit({"root": config.root, "select": config.select})
    warn_of_ignored_keys(config, settings)
    return config


def _check_keys(spec: str, settings: Keys, known: Sequence[str]) -> None:
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"player {spec}: {unknown[0]} is not one of {', '.join(known)}")
