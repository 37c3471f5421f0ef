"""Carry out a comparison's runs and matches in subprocesses, and reuse finished ones."""

import hashlib
import json
import os
import re
import secrets
import subprocess
import sys
import warnings
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uttt_zero.arena.openings import choose_openings
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.files import CHAMPION_FILE, COMPARISONS, read_json, write_json
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.base.own.code import MODELS_VARIABLE, TARGET, module_of
from uttt_zero.measuring.comparison_plan import (
    CompareConfig,
    PlannedRun,
    fingerprint,
    pair_up,
    plan_runs,
)
from uttt_zero.measuring.comparison_report import Match
from uttt_zero.training.driver.preflight import check_settings
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import Counters

Item = TypeVar("Item")
Steps = Generator[None, None, None]  # yields once as each run or match ends


def _is_trained(run: PlannedRun) -> bool:
    return _summary_file(run).exists() and (run.folder / CHAMPION_FILE).exists()


def _summary_file(run: PlannedRun) -> Path:
    return COMPARISONS / f"{run.fingerprint}.json"


class Comparison:
    def __init__(self, config: CompareConfig) -> None:
        self._config, self.runs = config, plan_runs(config)
        for variant, run in {run.name.variant: run for run in self.runs}.items():
            try:
                check_settings(run.config)
            except InputError as error:
                raise InputError(f"variant {variant}: {error}") from None
        self._openings, self._openings_name = [], ""  # arena overrides, and a file name suffix
        if config.opening_plies is not None or config.openings is not None:
            rules, rng = self.runs[0].config.rules, np.random.default_rng(0)
            chosen = choose_openings(config, config.games // 2, rules, rng).histories.tobytes()
            self._openings_name = f"-{hashlib.sha256(chosen).hexdigest()[:8]}"
            key = "openings" if config.opening_plies is None else "opening_plies"
            self._openings = [f"{key}={getattr(config, key)}"]
        left = {run.folder: run for run in self.runs if not _is_trained(run)}
        pairs = {self._match_file(a, b): (a, b) for a, b in pair_up(self.runs)}
        self.runs_left = list(left.values())
        self.pairs_left = [
            pair
            for path, pair in pairs.items()
            if not path.exists() or any(run.folder in left for run in pair)
        ]
        self._processes: list[subprocess.Popen[str]] = []
        self._is_stopped = False

    def train(self) -> Steps:
        COMPARISONS.mkdir(parents=True, exist_ok=True)
        return self._in_parallel(self._train, self.runs_left)

    def play(self) -> Steps:
        return self._in_parallel(lambda pair: self._play(*pair), self.pairs_left)

    def matches(self) -> list[Match]:
        found = []
        for a, b in pair_up(self.runs):
            [match] = read_json(self._match_file(a, b))["matches"]
            found.append(Match(a.name, b.name, match["wins"], match["draws"], match["losses"]))
        return found

    def _train(self, run: PlannedRun) -> None:
        label = f"variant {run.name.variant}, seed {run.name.seed}"
        for earlier in COMPARISONS.glob(f"*{run.fingerprint}*.json"):  # results of an older net
            earlier.unlink(missing_ok=True)
        status = self._command(label, ["train", *run.words, f"run.dir={run.folder}"])
        if fingerprint(run.config) != run.fingerprint:  # which is of code that it may not have run
            run.folder.rename(aside := Path(f"{run.folder}-edited-{secrets.token_hex(3)}"))
            raise RunError(
                f"the code changed during the comparison, so {label} is set aside in {aside}: "
                "give the command again"
            )
        self._check_spent(label, run)
        write_json(_summary_file(run), status)

    def _play(self, a: PlannedRun, b: PlannedRun) -> None:
        path, move, baseline = self._match_file(a, b), self._config.move, self.runs[0].config
        words = [
            *("arena", "workers=1", "save=null", f"players=[{a.folder}@{move},{b.folder}@{move}]"),
            *(f"rules={baseline.rules}", f"games={self._config.games}"),
            *self._openings,
            f"seed={int(hashlib.sha256(path.name.encode()).hexdigest()[:8], 16)}",
        ]
        nets = [module_of(run.config.model[TARGET]) for run in (a, b) if TARGET in run.config.model]
        report = self._command(f"{a.name.variant} against {b.name.variant}", words, nets)
        write_json(path, report)

    def _check_spent(self, label: str, run: PlannedRun) -> None:
        """Raise a RunError if a run ended under budget, as when its offline games run out."""
        counters = Counters(**RunFolder(run.folder).saved_counters())
        [(unit, limit)] = ((unit, limit) for unit, limit in run.config.budget if limit)
        if (spent := counters.spent()[unit] - counters.at_fork.get(unit, 0)) < limit * (1 - 1e-9):
            source = run.config.offline.source.partition("=")[0]
            raise RunError(
                f"{label}: the games of {source} lasted only "
                f"{spent:.2g} of {unit}={limit:g}: lower that, or raise learner.reuse"
            )

    def _match_file(self, a: PlannedRun, b: PlannedRun) -> Path:
        match = f"{self._config.move}-{self._config.games}{self._openings_name}"
        return COMPARISONS / f"{a.fingerprint}-{b.fingerprint}-{match}.json"

    def _command(self, label: str, words: list[str], nets: Sequence[str] = ()) -> dict[str, Any]:
        models = os.pathsep.join([os.environ.get(MODELS_VARIABLE, ""), *nets])
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "uttt_zero", *words, "format=json"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {MODELS_VARIABLE: models},
        )
        self._processes.append(process)
        if self._is_stopped:
            process.terminate()
        output, errors = process.communicate()
        for warning in re.findall(r"(?m)^warning: (.*)", errors):  # such as a fall back to torch
            warnings.warn(f"{label.partition(', seed')[0]}: {warning}")
        if process.returncode:
            last = re.search(r"(?ms)^(?:error: |(?=Traceback \(most))(.*)", errors)
            cause = last[1].strip() if last else f"its process ended with {process.returncode}"
            raise RunError(f"{label}: {cause}")
        return json.loads(output.splitlines()[-1])  # a user's code may print too

    def _in_parallel(self, work: Callable[[Item], None], items: list[Item]) -> Steps:
        with ThreadPoolExecutor(self._config.workers or usable_cpus()) as pool:
            try:
                for done in as_completed([pool.submit(work, item) for item in items]):
                    yield done.result()
            except BaseException:
                self._is_stopped = True
                pool.shutdown(wait=False, cancel_futures=True)
                for process in self._processes:
                    process.terminate()  # a run saves its state, and can be resumed
                raise
