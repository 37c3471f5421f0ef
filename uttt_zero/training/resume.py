"""Where a run starts from: nothing, a checkpoint, or whatever its own folder holds."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from uttt_zero.arena.ratings import Result
from uttt_zero.errors import InputError, UnreadableHereError
from uttt_zero.model.checkpoint import Checkpoint, load_init
from uttt_zero.training.archive import Archive
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.learner import LearnerState
from uttt_zero.training.offline import choose_games
from uttt_zero.training.progress import Counters
from uttt_zero.training.rating import RatingHistory, rated_name
from uttt_zero.training.run_folder import RunFolder, set_aside
from uttt_zero.training.state import RunState

Loaded = TypeVar("Loaded")


def new_state(config: TrainConfig) -> RunState:
    if config.init is None:
        net = Checkpoint.untrained(config.model, config.rules, config.seed)
    else:
        given = load_init(config.init, config.rules, config.model)
        if given.rules != config.rules:
            warnings.warn(
                f"init={config.init} learned rules={given.rules}, not {config.rules}", stacklevel=1
            )
        net = replace(given, rules=config.rules, origin={"step": 0, "init": given.origin})
    return RunState(_counters(config), LearnerState(net), net, RatingHistory(), None, 0)


def stored_state(config: TrainConfig, folder: RunFolder) -> RunState:
    """The newest whole state, with any games that were written after it."""
    if not folder.champion.exists() and not folder.state_files() and not folder.games_files():
        return new_state(config)  # it was stopped while its folder was being made
    state = _newest_whole(folder.state_files().values(), RunState.load)
    is_rebuilt = state is None
    state = state or _rebuilt_state(config, folder)
    counters = state.counters
    for first, games in Archive(folder, config).since(counters.games):
        counters.games = first
        counters.add_games(games, config)
    if is_rebuilt:
        counters.samples_earned = counters.samples
        counters.prune_games_from, counters.prune_steps_from = counters.games, counters.steps + 1
    return state


def _counters(config: TrainConfig, **known: Any) -> Counters:
    counters = Counters(**known)
    if config.offline.run is not None:
        counters.borrowed_from, counters.borrowed_games = choose_games(config)
    return counters


def _newest_whole(paths: Iterable[Path], load: Callable[[Path], Loaded]) -> Loaded | None:
    damaged = []
    for path in reversed(list(paths)):
        try:
            found = load(path)
        except UnreadableHereError:
            raise
        except InputError as error:
            warnings.warn(f"{error}: falling back to the one before", stacklevel=1)
            damaged.append(path)
        else:
            for bad in damaged:
                set_aside(bad)
            return found
    return None


def _rebuilt_state(config: TrainConfig, folder: RunFolder) -> RunState:
    """From the other files: for a folder of a release that wrote no state, or with none whole."""
    net = _newest_whole(folder.checkpoint_files().values(), Checkpoint.load)
    if net is None:
        raise InputError(f"run.dir={folder.path} has no whole state or checkpoint to go on from")
    champion, status = Checkpoint.load(folder.champion), folder.read_status()
    net = max(net, champion, key=lambda checkpoint: checkpoint.step)
    warnings.warn(
        f"{folder.path} has no whole state file: going on from its games and the weights of step "
        f"{net.step}, with a fresh optimizer",
        stacklevel=1,
    )
    samples = net.step * config.learner.batch_size
    known = {
        name: status.get(name, 0) for name in ("seconds", "simulations", "gates", "promotions")
    }
    counters = _counters(config, **known, steps=net.step, step_gated=net.step, samples=samples)
    lines, length = folder.read_metrics()
    ratings = RatingHistory(
        tuple(_anchor_match(line) for line in lines if line["kind"] == "rating")
    )
    fields = ("elo", "elo_low", "elo_high", "rating")
    last_rating = {name: status[name] for name in fields} if status.get("rating") else None
    learner = LearnerState(net, samples=samples)
    is_finished = status.get("state") == "finished"
    return RunState(counters, learner, champion, ratings, last_rating, length, is_finished)


def _anchor_match(line: dict[str, Any]) -> Result:
    games = line["wins"] + line["draws"] + line["losses"]
    score = (line["wins"] + line["draws"] / 2) / games
    return Result(rated_name(line["champion"]), line["anchor"], games, score)
