"""`uttt-zero train`."""

import sys
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from uttt_zero.cli.compose import Job
from uttt_zero.cli.status import print_status
from uttt_zero.errors import InputError
from uttt_zero.files import user_path
from uttt_zero.settings import flatten
from uttt_zero.training.changes import changed_settings
from uttt_zero.training.config import TrainConfig, upgraded
from uttt_zero.training.run_folder import RunFolder


class Training(NamedTuple):
    config: TrainConfig
    changes: list[str]  # to the settings of a run that is resumed


def parse(job: Job) -> Training:
    folder = _folder(job)
    folder.refuse_if_foreign()
    stored = upgraded(folder.read_config()) if folder.config.exists() else None
    if stored and not job.names("experiment"):
        defaults = stored | {"format": job.settings.get("format")}
        job = job._replace(settings=_keeping_unnamed(defaults, job.settings, job))
    settings = job.typed(TrainConfig).model_dump()
    settings["run"]["dir"] = str(folder.path)
    if stored:  # the presets of earlier releases had other gates
        settings["gate"] = _with_stored_gate(settings["gate"], stored["gate"], job)
    if settings["init"] is not None:
        settings["model"] = _model_of_init(settings, stored, job)
    elif stored and _asks_for_the_same_preset(job.overrides, folder.first_command()):
        settings["model"] = stored["model"]  # a later release may give the preset another
    changes = changed_settings(stored, settings) if stored else []
    return Training(TrainConfig.model_validate(settings), changes)


def _folder(job: Job) -> RunFolder:
    named = dict(flatten(job.settings)).get("run.dir")
    path = _default_folder() if named is None else user_path(str(named))
    return RunFolder(path if job.number is None else path / str(job.number))


def _keeping_unnamed(
    stored: dict[str, Any], given: dict[str, Any], job: Job, prefix: str = ""
) -> dict[str, Any]:
    """The run's own value for each key that the command does not name."""
    merged = dict(stored)
    for name, value in given.items():
        if job.names(prefix + name):
            merged[name] = value
        elif isinstance(value, dict) and isinstance(stored.get(name), dict):
            merged[name] = _keeping_unnamed(stored[name], value, job, f"{prefix}{name}.")
    return merged


def _with_stored_gate(gate: dict[str, Any], stored: dict[str, Any], job: Job) -> dict[str, Any]:
    kept = [name for name in ("enabled", "margin", "learn") if not job.names(f"gate.{name}")]
    return gate if job.names("gate") else gate | {name: stored[name] for name in kept}


def _asks_for_the_same_preset(*commands: list[str]) -> bool:
    """And neither command chooses a model of its own."""
    now, then = (
        [word for word in words if word.lstrip("+~").startswith(("experiment=", "model"))]
        or ["experiment=quick"]
        for words in commands
    )
    return now == then and all(word.startswith("experiment=") for word in now)


def _model_of_init(settings: dict[str, Any], stored: dict[str, Any] | None, job: Job) -> Any:
    is_named = job.names("model") or any(job.names(f"model.{key}") for key in settings["model"])
    if stored:  # the file may have changed, or gone
        return settings["model"] if is_named else stored["model"]
    from uttt_zero.model.checkpoint import load_init  # imports torch

    named = settings["model"] if is_named else None
    model = load_init(settings["init"], settings["rules"], named).model
    if named not in (None, model):
        raise InputError(
            f"init={settings['init']} is another model, {model}: leave model= out, or train the "
            "new one on a run's games with offline.run="
        )
    return model


@cache
def _default_folder() -> Path:
    """One for all the jobs of a sweep."""
    return RunFolder.unused().path


def run(training: Training) -> None:
    # After parsing, so that a mistyped setting does not wait for torch.
    from uttt_zero.cli.live_view import RunView
    from uttt_zero.runtime.launch import train

    config, changes = training
    folder = RunFolder(Path(str(config.run.dir)))
    try:
        with RunView() as view:
            has_trained = train(config, folder, changes, view)
    except KeyboardInterrupt:
        if folder.status.exists():
            print_status(folder, config.format)
        raise
    if not has_trained:
        way = "offline.then_selfplay=true" if config.offline.is_all else "a larger budget"
        unapplied = f" Not applied: {'; '.join(changes)}." if changes else ""
        print(f"This run is finished. To go on, give it {way}.{unapplied}", file=sys.stderr)
    print_status(folder, config.format)
