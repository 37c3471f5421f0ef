"""A comparison's settings, and the runs and matches that they call for."""

import hashlib
import re
import shlex
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version
from itertools import combinations, product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from omegaconf import OmegaConf
from pydantic import BeforeValidator, ConfigDict, Field, PositiveFloat, PositiveInt, StrictStr

from uttt_zero.arena.openings import OpeningSettings
from uttt_zero.base.config.arguments import key_of
from uttt_zero.base.config.compose import compose_job, read_yaml
from uttt_zero.base.config.job import Job
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import COMPARISONS, PACKAGE, content_hash, find_checkpoint, user_path
from uttt_zero.base.hardware import Cores
from uttt_zero.base.own.code import targets_in
from uttt_zero.base.own.hashes import meaning_of, modules_of, source_files
from uttt_zero.base.settings import Format, GameCount, Seed, Settings
from uttt_zero.measuring.plots import SUFFIXES
from uttt_zero.players.spec import check_move_budget, net_digest
from uttt_zero.records.label_files import files_at
from uttt_zero.training.config import BudgetConfig, TrainConfig
from uttt_zero.training.store.request import run_request
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.status import read_status

MOST_RUNS = 1000
# One process and a budget in CPU time, so that runs side by side do not disturb each other.
_EVERY_RUN = (
    "runtime=inline",
    "device=cpu",
    *(f"budget.{unit}=null" for unit in BudgetConfig.model_fields),
)
# A forked run would otherwise inherit these from its parent.
_ONE_CORE = [
    f"{key}=null"
    for key in ("learner.workers", "learner.threads", "selfplay.actors", "selfplay.threads")
]
_OURS_TO_SET = ("seed", "run.dir", "budget.cpu_minutes", "format")
_LIBRARIES = ("torch", "numpy", "numba")


def _as_words(value: Any) -> Any:
    return shlex.split(value or "") if isinstance(value, str | None) else value


def _as_list(value: Any) -> Any:
    values = value if isinstance(value, list) else [value]
    if len(set(map(str, values))) < len(values):
        raise ValueError("should hold no value twice")
    return values


Words = Annotated[list[str], BeforeValidator(_as_words)]
Seeds = Annotated[list[Seed], BeforeValidator(_as_list), Field(min_length=1)]


Amounts = Annotated[list[PositiveFloat], BeforeValidator(_as_list), Field(min_length=1)]
Counts = Annotated[list[PositiveInt], BeforeValidator(_as_list), Field(min_length=1)]


class OtherBudget(Settings):
    cpu_seconds: Amounts | None = None
    games: Counts | None = None
    samples: Counts | None = None
    simulations: Counts | None = None

    def check(self) -> None:
        if sum(amounts is not None for _, amounts in self) > 1:
            raise ValueError("set only one unit")


class CompareConfig(OpeningSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    file: str | None
    base: Words
    variants: dict[StrictStr, Words]
    fork: str | None
    cpu_minutes: Amounts
    budget: OtherBudget
    seeds: Seeds
    baseline_seeds: Seeds | None
    move: str
    search: Literal["play", "own"]
    games: GameCount
    workers: Cores
    out: str | None
    format: Format

    def check(self) -> None:
        super().check()
        if len(self.variants) < 2:
            raise ValueError("name a file with two or more variants: see docs/measuring.md")
        if self.search == "own" and not re.fullmatch(r"[1-9][0-9_]*", self.move):
            raise ValueError(f"search=own needs a count of simulations, not move={self.move}")
        seeds = max(len(self.seeds), len(self.baseline_seeds or ()))
        if len(self.variants) * len(self.amounts) * seeds > MOST_RUNS:
            raise ValueError(f"variants, cpu_minutes and seeds make more than {MOST_RUNS} runs")
        for word in (word for words in (self.base, *self.variants.values()) for word in words):
            if key_of(word) in _OURS_TO_SET:
                raise ValueError(f"{word}: a comparison sets this key itself")

    @property
    def unit(self) -> str:
        return next((unit for unit, amounts in self.budget if amounts), "cpu_minutes")

    @property
    def amounts(self) -> list[float]:
        """The budgets, in `unit`, the smallest first."""
        return sorted(dict(self.budget).get(self.unit, self.cpu_minutes))

    @property
    def plot_path(self) -> Path:
        """The plot's file. The report has the same name, with `.md`."""
        named = user_path(self.out or self.file or "comparison")
        if self.out and named.suffix.lower() in SUFFIXES:
            return named
        stem = named.with_suffix("") if not self.out or named.suffix == ".md" else named
        return stem.parent / f"{stem.name}.png"


class RunName(NamedTuple):
    variant: str
    budget: float
    seed: int


class PlannedRun(NamedTuple):
    name: RunName
    words: list[str]
    config: TrainConfig
    fingerprint: str  # a hash of all that decides the result
    folder: Path  # its name ends in the fingerprint, so it is never stale


def compare_config(job: Job) -> CompareConfig:
    """Merge the comparison's file into the job, and validate it. The command's keys prevail."""
    if (file := job.settings.get("file")) is not None:
        written: Any = OmegaConf.to_container(read_yaml(user_path(file), "file", "variants"))
        named = {key.partition(".")[0] for key in map(key_of, job.overrides)}
        if named & (budgets := {"budget", "cpu_minutes"}):
            named |= budgets
        job = job.with_keys({key: value for key, value in written.items() if key not in named})
    config = job.typed(CompareConfig)
    check_move_budget(config.move)
    if not config.plot_path.parent.is_dir():
        raise InputError(f"out={config.out}: there is no folder {config.plot_path.parent}")
    return config


def plan_runs(config: CompareConfig) -> list[PlannedRun]:
    """Return all the runs in order of budget, with the baseline's first at each budget."""
    runs = []
    for amount, (rank, variant) in product(config.amounts, enumerate(config.variants)):
        for seed in config.seeds if rank else config.baseline_seeds or config.seeds:
            try:
                runs.append(_plan_run(config, RunName(variant, amount, seed)))
            except InputError as error:
                raise InputError(f"variant {variant}: {error}") from None
    if len({run.config.rules for run in runs}) > 1:
        raise InputError("the variants learn different rules, so no match between them is fair")
    folders, original = {run.name: run.folder for run in runs}, originals(runs)
    return [run._replace(folder=folders[original[run.name]]) for run in runs]


def _plan_run(config: CompareConfig, name: RunName) -> PlannedRun:
    given = [*config.base, *config.variants[name.variant]]
    key, limit = config.unit, name.budget
    if key == "cpu_seconds":
        key, limit = "cpu_minutes", limit / 60
    ours = [f"budget.{key}={limit}", f"seed={name.seed}"]
    if config.fork:
        given = [f"fork={config.fork}", *_ONE_CORE, *given]
    words = [*_EVERY_RUN, *given, *ours]
    job = compose_job("train", words).with_keys({"run": {"dir": COMPARISONS / "new"}})
    settings = run_request(job).config
    if settings.fork and read_status(RunFolder(user_path(settings.fork)))["state"] in (
        "starting",
        "running",
    ):
        raise InputError(
            f"fork={settings.fork} is still running, so its branches would not start alike"
        )
    if other := [unit for unit, its in settings.budget if its and unit != key]:
        raise InputError(f"budget.{other[0]} could end a run before its {key}: leave it null")
    if any(key_of(word) == f"budget.{key}" for word in given):
        raise InputError(f"budget.{key}: a comparison sets this key itself")
    digest, variant = fingerprint(settings), re.sub(r"[^A-Za-z0-9.]+", "_", name.variant)[:40]
    label = f"{variant.strip('._')}-{config.unit}_{name.budget:g}-seed_{name.seed}".lstrip("-")
    earlier = (path for path in COMPARISONS.glob(f"*-{digest}") if path.is_dir())  # of any name
    return PlannedRun(
        name, words, settings, digest, next(earlier, COMPARISONS / f"{label}-{digest}")
    )


def originals(runs: list[PlannedRun]) -> dict[RunName, RunName]:
    """Map each run to the first one with the same settings, which is the very same run."""
    firsts = {run.fingerprint: run.name for run in reversed(runs)}
    return {run.name: firsts[run.fingerprint] for run in runs}


def pair_up(runs: list[PlannedRun]) -> Iterator[tuple[PlannedRun, PlannedRun]]:
    """Yield the pairs of runs that play a match, with the later run first.

    Every run plays the baseline runs of its budget, and those also play the next budget's baseline.
    """
    budgets = sorted({run.name.budget for run in runs})
    original = originals(runs)
    for first, second in combinations((run for run in runs if original[run.name] == run.name), 2):
        apart = abs(budgets.index(first.name.budget) - budgets.index(second.name.budget))
        if [first.name.variant, second.name.variant].count(runs[0].name.variant) > apart:
            yield second, first


def fingerprint(config: TrainConfig) -> str:
    """Return a name that changes whenever a run's result could: by its config, code or inputs."""
    digest = hashlib.sha256(config.model_dump_json().encode())
    digest.update(" ".join(map(version, _LIBRARIES)).encode())
    from uttt_zero.model.architectures import net_class  # imports torch

    modules = modules_of(target for _, target in targets_in(config.model_dump()))
    own = source_files({*modules, getattr(net_class(config.model), "__module__", "")})
    for path in (*sorted(own.values()), *sorted(PACKAGE.rglob("*.py"))):
        digest.update(_code_hash(path.resolve(), path.stat().st_ctime_ns))
    digest.update(b"".join(map(content_hash, _inputs(config))))
    digest.update(str([net_digest(spec, config.rules) for spec in config.selfplay.league]).encode())
    return digest.hexdigest()[:12]


def _inputs(config: TrainConfig) -> Iterator[Path]:
    if config.fork is not None:
        yield from [*RunFolder(user_path(config.fork)).state_files().values()][-1:]
    elif config.init is not None:
        yield find_checkpoint(config.init, config.rules)
    if config.offline.run is not None:
        yield from RunFolder(user_path(config.offline.run)).games_files().values()
    for name in (config.offline.file, config.selfplay.starts):
        if isinstance(name, str) and user_path(name).exists():
            yield from files_at(user_path(name))


@cache
def _code_hash(path: Path, changed: int) -> bytes:
    """Return the hash of a file's code, cached by its time of change for all the planned runs."""
    return hashlib.sha256(meaning_of(path)).digest()
