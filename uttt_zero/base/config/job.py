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
from uttt_zero.base.settings import Settings, flatten, is_within, naming_bad_keys

Config = TypeVar("Config", bound=Settings)
_HYDRA_PATHS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")


class Declared(NamedTuple):
    """What a command's config file says of its keys, in last lines such as `# @text file out`."""

    text: list[str]  # taken as typed, since commas or brackets would break Hydra's grammar
    lists: list[str]  # lists of such text
    open: list[str]  # need no `+` even if the config lacks them, as their part checks them
    bare: list[str]  # the key, if any, that takes a word without `key=`
    resumes: list[str]  # folders whose work the command goes on with


def declared(command: str) -> Declared:
    text = config_text(command)
    lines = (re.findall(rf"^# @{kind} (.+)", text, re.MULTILINE) for kind in Declared._fields)
    return Declared(*(" ".join(found).split() for found in lines))


def config_text(command: str) -> str:
    return (shipped("configs") / f"{command}.yaml").read_text(encoding="utf-8")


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
        return any(key in keys_set_by(override) for override in self.overrides)

    def named_keys(self) -> list[str]:
        """Return the keys that the command sets or deletes by name, leaving out config groups."""
        keys = [key for override in self.overrides for key in keys_set_by(override)]
        return [key for key in keys if key not in self.choices]

    def choice(self, group: str) -> str:
        return f"{group}={self.choices.get(group)}"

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


def read_overrides(command: str, words: Sequence[str]) -> list[Override]:
    keys = declared(command)
    words = _name_bare(_join_pasted(words), keys)
    if any(is_within(key_of(word), ["model"]) and TARGET in word for word in words):
        words = [f"++{word}" if word.startswith("model.") else word for word in words]
    return [_read(override, keys) for override in words]


def keys_set_by(override: str) -> list[str]:
    """Return the dotted keys that an override sets: `a` for `a=1`, and `a.b` for `a={b:1}`."""
    if not override.partition("=")[2].startswith("{"):
        return [key_of(override)]
    value = OverridesParser.create().parse_override(override).value()
    return list(dict(flatten({key_of(override): value})))


def _name_bare(words: list[str], keys: Declared) -> list[str]:
    """Give the words without `key=` to the command's bare key: all to a list, or else the first."""
    if not (keys.bare and (bare := [word for word in words if "=" not in word])):
        return words
    [key], others = keys.bare, [word for word in words if "=" in word]
    if key in keys.lists:
        return [f"{key}=[{','.join(map(quoted, bare))}]", *others]
    return [f"{key}={bare[0]}", *others, *bare[1:]]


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


def _read(override: str, keys: Declared) -> Override:
    key, equals, value = override.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"{override}: settings are written key=value")
    is_open, is_mapping = is_within(key, keys.open), value.startswith("{")
    if key in (*keys.text, *_HYDRA_PATHS) and value != "null" and not (is_open and is_mapping):
        value = quoted(value, is_literal=key == "position")
    elif key in keys.lists:
        value = _quoted_lists(value)
    elif is_open or (is_mapping and key == key_of(key)):  # the typed config checks a mapping's keys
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
