"""Show a run as it goes: a live panel in a terminal, plain lines anywhere else."""

from collections import deque
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any, Self

from rich.console import RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from uttt_zero.base.errors import printable
from uttt_zero.base.terminal import (
    clock,
    command_line,
    console,
    elo_text,
    gate_text,
    sizes_text,
    tally_text,
)
from uttt_zero.base.waiting import waiting
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.metrics.callback import Callback, RunStart

_GATES_SHOWN = 4
_SPARKS = "▁▂▃▄▅▆▇█"


class LiveView(Callback):
    """The callback that shows a run's progress.

    As a context manager, it also shows a spinner while the run starts, before it has a folder.
    """

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._live: Live | None = None
        self._wait, self._spinner = ExitStack(), Spinner("line")
        self._spent: tuple[float, float] | None = None
        self._metrics: dict[str, Any] = {}
        self._gates: deque[str] = deque(maxlen=_GATES_SHOWN)
        self._rating: Mapping[str, Any] | None = None

    def __enter__(self) -> Self:
        self._wait_for("Starting")
        return self

    def __exit__(self, *_: object) -> None:
        self._wait.close()

    def _wait_for(self, text: str) -> None:
        self._wait.close()
        if not self._live:  # the panel has a spinner
            self._wait.enter_context(waiting(text))

    def on_start(self, start: RunStart) -> None:
        plan, counters = start.plan, start.counters
        self._zero = 60 * counters.at_fork.get("minutes", 0)  # the second at which the budget began
        source = f"{plan.actors} self-play actor{'s' * (plan.actors > 1)}"
        if not start.config["schedules"].get("search.simulations"):
            source += f" at {start.config['search']['simulations']} simulations a move"
        if counters.is_borrowing:
            file = start.config["offline"]["file"]
            source = f"{counters.borrowed_games:,} "
            source += f"records of {file}" if file else "games of another run"
        if plan.learner_workers > 1:
            source += f" and {plan.learner_workers} learner workers"
        lines = [f"Training into {start.dir} on {plan.device}, with {source}."]
        config = TrainConfig(**start.config)
        is_asked = config.gate.enabled and config.gate.learn and not counters.is_borrowing
        if is_asked and not config.learns_gate_games:
            lines.append("Gate games have under half as many simulations, so they are not learned.")
        if counters.games:
            work = f"{counters.games:,} games and {counters.steps:,} steps"
            is_new = start.config["fork"] and not start.number
            verb = f"Branching from {start.config['fork']}" if is_new else "Resuming"
            lines.append(f"{verb} at {clock(counters.seconds)}, after {work}.")
        lines += [f"Changed {change}." for change in start.changes]
        lines.append(f"Charts: {command_line('tensorboard', '--logdir', str(start.dir))}")
        self._console.print("\n".join(map(printable, lines)), soft_wrap=True)
        if self._console.is_terminal and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console, get_renderable=self._panel, refresh_per_second=2
            )
            self._live.start()
        self._wait_for("Starting the roles")

    def on_tick(self, share: float, seconds: float) -> None:
        if share < 1:
            self._wait.close()
        elif self._spent is None or self._spent[0] < 1:
            self._wait_for("Judging the last net")
        self._spent = share, seconds

    def on_end(self) -> None:
        self._wait_for("Stopping")
        if self._live:
            self._live.stop()

    def on_metrics(self, line: Mapping[str, Any]) -> None:
        if line["kind"] == "progress":
            self._metrics |= line
            budget = _budget_text(line["share"], line["seconds"] - self._zero)
            text = f"{budget} | {_games_text(line)} | {_learner_text(self._metrics)}"
        elif line["kind"] == "gate":
            final = f" in the final, against step {line['champion']:,}" if line["final"] else ""
            self._gates.append(gate_text(line) + final)
            text = f"gate: {self._gates[-1]}"
        elif line["kind"] == "rating":
            self._rating = line
            text = f"Elo: {_rating_text(line)}"
        elif line["kind"] == "fault":
            text = f"warning: restarting the {line['role']} actor: {line['cause']}"
        elif line["kind"] == "schedule":
            text = f"Changed {line['changes']}, as scheduled."
        elif line["kind"] == "sizes":
            text = f"Now with {sizes_text(line, 'sizes/')}, because {line['reason']}."
        else:
            return
        if not self._live or line["kind"] in ("fault", "schedule", "sizes"):
            self._console.print(f"[{clock(line['seconds'])}] {text}", soft_wrap=True)

    def _panel(self) -> RenderableType:
        if self._spent is None:
            self._spinner.update(text="Starting the roles")
            return self._spinner
        (share, seconds), metrics = self._spent, self._metrics
        rows = Table.grid(padding=(0, 2))
        rows.add_column(style="bold cyan")
        rows.add_column()
        rows.add_row("budget", ProgressBar(total=1, completed=share, width=50))
        rows.add_row("", f"{clock(seconds)} gone, {_budget_text(share, seconds - self._zero)}")
        if share >= 1:
            self._spinner.update(text="Judging the last net")
            rows.add_row("", self._spinner)
        if metrics:
            rows.add_row("self-play", _games_text(metrics) + _results_text(metrics))
            rows.add_row("learner", _learner_text(metrics))
        if gates := list(self._gates):
            rows.add_row("gates", "\n".join(reversed(gates)))
        if self._rating:
            curve = _sparkline([point["elo"] for point in self._rating["curve"][-40:]])
            rows.add_row("Elo", f"{_rating_text(self._rating)}\n{curve}")
        return Panel(rows, title="uttt-zero")


def _budget_text(share: float, seconds: float) -> str:
    if share >= 1:
        return "100%"
    return f"{share:.0%}, {clock(seconds / share - seconds)} left" if share else "0%"


def _games_text(metrics: Mapping[str, Any]) -> str:
    return f"{metrics['games']:,} games, {metrics['speed/games']:,.0f} a second"


def _results_text(metrics: Mapping[str, Any]) -> str:
    text = "; X {games/x_wins:.0%}, draw {games/draws:.0%}, O {games/o_wins:.0%}"
    return text.format_map(metrics) if "games/draws" in metrics else ""


def _learner_text(metrics: Mapping[str, Any]) -> str:
    text = "step {steps:,}, policy loss {loss/policy:.3f}, value loss {loss/value:.3f}"
    return text.format_map(metrics) if "loss/policy" in metrics else "waiting for games"


def _rating_text(line: Mapping[str, Any]) -> str:
    return f"{elo_text(line, 'rating/')}, W-D-L {tally_text(line)} against {line['anchor']}"


def _sparkline(values: list[float]) -> str:
    low, span = min(values), max(values) - min(values) or 1
    return "".join(_SPARKS[round((value - low) / span * (len(_SPARKS) - 1))] for value in values)
