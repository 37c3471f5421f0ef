"""A run's settings: `config.yaml`, which its owner may edit, and the copy in each state."""

from typing import Any, NamedTuple

import yaml

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import Outline, read_settings
from uttt_zero.base.migrations import config_of_old_state, is_config_cut, upgraded_config
from uttt_zero.training.store.run_folder import CONFIG_NOTE, RunFolder

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class StoredConfig(NamedTuple):
    settings: dict[str, Any]  # upgraded to the current format
    state: Outline  # of the newest state, and empty if there is none
    damage: str | None = None  # what is wrong with the file; the settings then come from the copy

    @property
    def copy(self) -> str | None:
        """The file's text as of the newest state."""
        return self.state.notes.get(CONFIG_NOTE)

    @property
    def unedited(self) -> dict[str, Any]:
        if self.copy is None:
            return config_of_old_state(self.state.header, self.settings)
        return _parsed(self.copy)


def read_config(folder: RunFolder) -> StoredConfig:
    """Read a run's settings from the file or its copy. Raise InputError if neither is reliable."""
    state = folder.newest_state_outline() or Outline({}, {}, {})
    copy = state.notes.get(CONFIG_NOTE)
    try:
        return StoredConfig(upgraded_config(_whole_settings(folder, copy)), state)
    except InputError as damage:
        if copy is None:
            raise InputError(f"{damage}, and no state has a copy of it") from None
        return StoredConfig(_parsed(copy), state, str(damage))


def _parsed(copy: str) -> dict[str, Any]:
    return upgraded_config(yaml.load(copy, _LOADER))


def _whole_settings(folder: RunFolder, copy: str | None) -> dict[str, Any]:
    """Parse `config.yaml`, and refuse it if truncated: cut YAML often parses, with other values."""
    if not folder.config.is_file():
        raise InputError(f"{folder.config} is missing")
    try:
        settings = yaml.load(content := read_settings(folder.config), _LOADER)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{folder.config} is damaged ({' '.join(str(error).split())})") from None
    if not isinstance(settings, dict):
        raise InputError(f"{folder.config} is damaged (it holds no keys)")
    if copy is not None:
        is_cut = (whole := copy.encode().rstrip()).startswith(content) and content != whole
    elif not content.rstrip(b" \t\0").endswith((b"\n", b"\r")):
        raise InputError(f"{folder.config} seems cut short (if it is whole, end its last line)")
    else:
        manifest = folder.manifest.read_bytes() if folder.manifest.exists() else b""
        is_cut = is_config_cut(settings, manifest)
    if is_cut:
        raise InputError(f"{folder.config} is cut short")
    return settings
