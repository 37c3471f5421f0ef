"""Small pieces of output that the commands share."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from uttt_zero.base.waiting import waiting


def console(stderr: bool = False) -> Console:
    """Return a Rich console that does not wrap lines when it writes to a pipe.

    Markup is off, so that brackets in a user's path are printed as they are.
    """
    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 10_000
    return Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=width, force_jupyter=False
    )


def plain_table(*headers: str, left: int = 1) -> Table:
    """Return a table whose first `left` columns are aligned left, and the others right."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column, header in enumerate(headers):
        table.add_column(header, justify="left" if column < left else "right", overflow="fold")
    return table


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def tally_text(figures: Mapping[str, Any], prefix: str = "") -> str:
    return "-".join(str(figures[prefix + name]) for name in ("wins", "draws", "losses"))


def elo_text(figures: Mapping[str, Any], prefix: str = "") -> str:
    elo, low, high = (round(figures[prefix + name]) for name in ("elo", "elo_low", "elo_high"))
    return f"{elo:+} ({low:+} to {high:+})"


def command_line(program: str, *arguments: str) -> str:
    """Return a shell command that works even if this virtual environment is not activated."""
    beside_python = Path(sys.executable).with_name(program)
    if beside_python.exists() and shutil.which(program) != str(beside_python):
        here = beside_python.is_relative_to(Path.cwd())
        program = str(beside_python.relative_to(Path.cwd()) if here else beside_python)
    return shlex.join([program, *arguments])


def gate_text(line: Mapping[str, Any]) -> str:
    verdict = "promoted" if line["gate/promoted"] else "rejected"
    return f"step {line['candidate']:,} {verdict}, W-D-L {tally_text(line, 'gate/')}"


def show_progress(work: Iterable[object], unit: str, total: int, step: int = 1) -> None:
    """Exhaust `work`, whose items count `step` units each, and show the progress.

    A terminal gets a progress bar, and any other stream gets an occasional line.
    """
    if not (errors := console(stderr=True)).is_terminal:
        with waiting(f"0 of {total} {unit}") as wait:
            for done, _ in enumerate(work, start=1):
                wait.text = f"{step * done} of {total} {unit}"
        return
    from rich import progress  # imported late, so that `status` starts quickly

    clocks = progress.TimeElapsedColumn(), progress.TimeRemainingColumn()
    columns = unit, progress.BarColumn(), progress.MofNCompleteColumn(), *clocks
    with progress.Progress(*columns, console=errors, transient=True, refresh_per_second=2) as bar:
        task = bar.add_task("", total=total)
        for _ in work:
            bar.advance(task, step)


def sizes_text(sizes: Mapping[str, Any], prefix: str = "") -> str:
    keys = ("selfplay_actors", "learner_workers", "simulations")
    counts = zip(
        (sizes[prefix + key] for key in keys),
        ("self-play actor", "learner worker", "simulation"),
        strict=True,
    )
    return "{}, {} and {} a move".format(*(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts))
