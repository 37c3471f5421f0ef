"""Parse a command's overrides with Hydra's grammar, and hold the job composed from them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from uttt_zero.base.config.arguments import key_of
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import shipped, user_path
from uttt_zero.base.own.code import TARGET
from uttt_zero.base.settings import Settings, flatten, naming_bad_keys

Config = TypeVar("Config", bound=Settings)
# These keys take their values as literal text, since commas or brackets would break the grammar.
_PATH_KEYS: tuple[str, ...] = (
    "run.dir",
    "file",
    "load",
    "save",
    "checkpoint",
    "out",
    "init",
    "fork",
    "openings",
)
_PATH_KEYS += ("offline.run", "offline.file", "selfplay.starts")
_HYDRA_KEYS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")
_TEXT_KEYS = (*_PATH_KEYS, *_HYDRA_KEYS, "ray.address", "base", "position", "player", "you", "hint")
# These keys need no `+` even if the config lacks them: the part that they configure checks them.
_OPEN_KEYS = re.compile(
    r"(learner\.(optimizer|schedule|losses)|search\.(root|select)|callbacks|schedules)(\..+)?"
    r"|(replay\.(value_target|sampler)|selfplay\.starts)(\..+)?"
    r"|search\.(considered_moves|value_scale|gumbel_noise|dirichlet_(share|alpha)|temperature(_plies)?)"
)


class Job(NamedTuple):
    settings: dict[str, Any]
    overrides: list[str]
    command: list[str]  # as typed
    choices: dict[str, str]  # by group
    has_own_config: bool  # whether --config-name was given
    own_file_keys: dict[str, str]  # each key that a file of the user's holds, and that file
    dropped_model: tuple[str, ...] = ()  # keys of the chosen model, which a `_target_` replaced
    number: int | None = None  # the job's index in a multirun
    swept: tuple[str, ...] = ()  # the keys whose values differ by job

    def names(self, key: str) -> bool:
        """Return whether the command sets exactly this key, or chooses from this group."""
        return key in map(key_of, self.overrides)

    def named_keys(self) -> list[str]:
        """Return the keys that the command sets or deletes by name, leaving out config groups."""
        keys = [key for override in self.overrides for key in keys_set_by(override)]
        return [key for key in keys if key not in self.choices]

    def is_shipped(self, group: str) -> bool:
        return self._file_of(group).exists()

    def inherited(self, group: str) -> set[str]:
        """Return the group's keys whose values come unchanged from a shipped config file."""
        ours = yaml.safe_load(self._file_of(group).read_bytes()) if self.is_shipped(group) else {}
        given = self.settings[group]
        return {k for k in ours if given.get(k) == ours[k] and not self.names(f"{group}.{k}")}

    def with_keys(self, keys: Mapping[str, Any]) -> "Job":
        """Return a copy with `keys` merged in, bypassing the override grammar and interpolation."""
        return self._replace(settings=_merged(self.settings, keys))

    def typed(self, config_class: type[Config]) -> Config:
        with naming_bad_keys():
            return config_class.model_validate(self.settings)

    def config_for(self, command: ModuleType) -> Any:
        """Return the argument of a command's `run`, built by its `parse` or from its annotation."""
        if hasattr(command, "parse"):
            return command.parse(self)
        return self.typed(command.run.__annotations__["config"])

    def _file_of(self, group: str) -> Path:
        return shipped("configs") / group / f"{self.choices.get(group)}.yaml"


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}
    return os.fspath(new) if isinstance(new, os.PathLike) else new


def read_overrides(words: Sequence[str]) -> list[Override]:
    words = [key for word in _join_pasted(words) for key in _model_keys(word)]
    if f"model.{TARGET}" in map(key_of, words):
        words = [f"++{word}" if word.startswith("model.") else word for word in words]
    return [_read(override) for override in words]


def keys_set_by(override: str) -> list[str]:
    """Return the dotted keys that an override sets: `a` for `a=1`, and `a.b` for `a={b:1}`."""
    if not override.partition("=")[2].startswith("{"):
        return [key_of(override)]
    value = OverridesParser.create().parse_override(override).value()
    return list(dict(flatten({key_of(override): value})))


def _model_keys(override: str) -> list[str]:
    """Split `model={width: 8}` into one override for each key.

    `model` is also a config group, so Hydra would take the mapping for a choice from it.
    """
    if not override.lstrip("+").startswith("model={"):
        return [override]
    parsed: Any = _read(override)._value
    return [f"model.{key}={Override._get_value_element_as_str(v)}" for key, v in parsed.items()]


def _join_pasted(words: Sequence[str]) -> list[str]:
    """Rejoin overrides that the shell split at a space: `position=e5 d6` and `key={a: 1}`."""
    overrides: list[str] = []
    for word in words:
        last = overrides[-1] if overrides else ""
        is_open = "={" in last and last.count("{") > last.count("}")
        if (last.startswith("position=") or is_open) and "=" not in word:
            overrides[-1] += f" {word}"
        else:
            overrides.append(word)
    return overrides


def _read(override: str) -> Override:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"{override}: settings are written key=value")
    is_part = key == "selfplay.starts" and value.startswith("{")
    if key in _TEXT_KEYS and value != "null" and not is_part:
        value = quoted(value, is_literal=key == "position")
    elif key in ("players", "runs"):
        value = _quoted_lists(value)
    elif _OPEN_KEYS.fullmatch(key):
        key = f"++{key}"
    try:
        return OverridesParser.create().parse_overrides([key + equals + value])[0]
    except HydraException:
        raise InputError(f"cannot read {override}") from None


def quoted(text: str, is_literal: bool = False) -> str:
    """Quote text for Hydra's override grammar.

    `${...}` is interpolated, except in literal text, an engine's command or a path that exists.
    """
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        text = text[1:-1]
    if "${" in text and (is_literal or text.startswith("engine:") or _exists(text)):
        text = text.replace("${", "\\${")
    return QuotedString(text, Quote.single).with_quotes()


def _exists(text: str) -> bool:
    """Return whether text that contains `${` names an existing path.

    The path is tested up to its last component with a `${`, with and without a player's `@budget`.
    """
    start = re.sub(r"(\$\{[^/]*)/[^$]*$", r"\1", text)
    paths = start, start.rsplit("@", 1)[0]
    return any("${" in path and user_path(path).exists() for path in paths)


def _quoted_lists(text: str) -> str:
    """Rewrite `a,b`, `[a,b]` or the sweep `[a,b],[c,d]` as bracketed lists of quoted items.

    An item that is already in quotes may contain a comma.
    """
    is_bracketed = text.startswith("[") and text.endswith("]")
    lists = re.split(r"\]\s*,\s*\[", text[1:-1]) if is_bracketed else [text]
    items = (re.findall(r"""\s*('[^']*'|"[^"]*"|[^,]+)""", one) for one in lists)
    return ",".join(f"[{','.join(quoted(item.strip()) for item in one)}]" for one in items)
