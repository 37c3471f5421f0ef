"""`uttt-zero train`."""

from functools import cache
from pathlib import Path

from uttt_zero.cli.compose import Job
from uttt_zero.cli.status import print_status
from uttt_zero.files import user_path
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.run_folder import RunFolder


def parse(job: Job) -> TrainConfig:
    config = job.typed(TrainConfig)
    path = user_path(config.run.dir) if config.run.dir is not None else _default_folder()
    if job.number is not None:
        path /= str(job.number)
    RunFolder(path).refuse_if_used()
    return config.model_copy(update={"run": config.run.model_copy(update={"dir": str(path)})})


@cache
def _default_folder() -> Path:
    """One for all the jobs of a sweep."""
    return RunFolder.unused().path


def run(config: TrainConfig) -> None:
    # After parsing, so that a mistyped setting does not wait for torch.
    from uttt_zero.cli.live_view import RunView
    from uttt_zero.runtime.launch import train

    folder = RunFolder(Path(str(config.run.dir)))
    try:
        with RunView() as view:
            train(config, folder, view)
    except KeyboardInterrupt:
        if folder.status.exists():
            print_status(folder, config.format)
        raise
    print_status(folder, config.format)
