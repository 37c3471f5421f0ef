"""A player's own search settings, as in `net@200:exploration=1.2:first_play_reduction=0`."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from omegaconf import OmegaConf

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import find_checkpoint
from uttt_zero.base.own_code import admit
from uttt_zero.base.settings import Rules, naming_bad_keys
from uttt_zero.search.config import RULE_KEYS, SearchConfig, warn_of_ignored_keys
from uttt_zero.search.play_settings import PLAYING, PlaySettings

_RULE_KEYS = ("root", "exploration", "first_play_reduction", *chain(*RULE_KEYS.values()))


def split_settings(spec: str) -> tuple[str, dict[str, Any]]:
    """The player without them, and their values."""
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


def play_settings_of(spec: str, settings: dict[str, Any], rules: Rules) -> PlaySettings:
    for rule, keys in RULE_KEYS.items():
        if theirs := [key for key in settings if key in keys]:
            raise InputError(f"player {spec}: {theirs[0]} needs :root={rule}")
    _check_keys(spec, settings, [*PlaySettings.model_fields, "root"])
    with naming_bad_keys(within=f"player {spec}"):
        return PlaySettings(**PLAYING[rules].model_dump() | settings)


def rule_search_of(spec: str, settings: dict[str, Any], simulations: int) -> SearchConfig:
    _check_keys(spec, settings, _RULE_KEYS)
    with naming_bad_keys(within=f"player {spec}"):
        config = SearchConfig(simulations=simulations, **settings)
    admit({"root": config.root})
    warn_of_ignored_keys(config, settings)
    return config


def _check_keys(spec: str, settings: dict[str, Any], known: Sequence[str]) -> None:
    if unknown := [key for key in settings if key not in known]:
        raise InputError(f"player {spec}: {unknown[0]} is not one of {', '.join(known)}")
