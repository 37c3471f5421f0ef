"""Split a command line into Hydra's flags and overrides, without importing Hydra."""

import argparse
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from uttt_zero.base.errors import InputError

# In a run's `set_by`, this marks a key set by name. Other values are a choice or a user's file.
BY_NAME = "name"
BY_CORES = "the cores"  # the run itself chose the value, at its start


class Arguments(NamedTuple):
    words: list[str]  # the arguments that are not flags
    typed: list[str]  # all the arguments, as they were typed
    multirun: bool
    config_dir: str | None
    config_name: str | None
    cfg: str | None
    package: str | None
    resolve: bool
    help: bool
    version: bool


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message.removeprefix("argument "))


def read_arguments(typed: Sequence[str]) -> Arguments:
    parser = _Parser(add_help=False, allow_abbrev=False)
    for switch in ("--multirun -m", "--help -h", "--version", "--resolve"):
        parser.add_argument(*switch.split(), action="store_true")
    for option in ("--config-dir -cd --config-path -cp", "--config-name -cn", "--package -p"):
        parser.add_argument(*option.split())
    parser.add_argument("--cfg", "-c", choices=("job", "hydra", "all"))
    flags, words = parser.parse_known_args(typed)
    if unknown := [word for word in words if word.startswith("-")]:
        raise InputError(f"no such option: {unknown[0]} (settings are written key=value)")
    if (flags.resolve or flags.package) and not flags.cfg:
        raise InputError("--resolve and --package need --cfg")
    return Arguments(words, list(typed), **vars(flags))


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")
