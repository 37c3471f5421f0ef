"""Branch a new run from another's saved state. The other run is only read."""

from dataclasses import replace

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import as_argument, user_path, write_atomically
from uttt_zero.training.config import ROLES, TrainConfig
from uttt_zero.training.replay import load_games
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.state import Counters, RunState


def forked_state(config: TrainConfig) -> RunState:
    """Return a branch's first state. Counters continue the parent's, but the budget starts anew."""
    parent = RunFolder(user_path(str(config.fork)))
    if not (states := parent.state_files()):
        raise InputError(
            f"fork={config.fork} has no saved state: resume it once, or start from its net with "
            f"init={as_argument(parent.path)}"
        )
    state = RunState.load(states[max(states)])
    counters, positions = state.counters, 0
    first_stored = max(counters.games, counters.first_stored_game)
    for first, path in reversed(parent.games_files().items()):
        if first < counters.games and positions < config.replay.held_positions:
            first_stored, positions = first, positions + load_games(path, config.rules).targets
    counters = replace(
        counters,
        at_fork=counters.spent() | {"champion_step": state.champion.step},
        first_stored_game=first_stored,
        prune_games_from=0,
        prune_steps_from=0,
        restarts=dict.fromkeys(ROLES, 0),
    )
    return replace(state, counters=counters, metrics_bytes=0, is_finished=False)


def copy_parents_games(config: TrainConfig, folder: RunFolder, counters: Counters) -> None:
    """Copy enough of the parent's games to fill the replay buffer, or finish a partial copy."""
    if config.fork is not None and counters.games == counters.at_fork.get("games"):
        for first, path in RunFolder(user_path(config.fork)).games_files().items():
            is_wanted = counters.first_stored_game <= first < counters.games
            if is_wanted and not folder.games(first).exists():
                write_atomically(folder.games(first), path.read_bytes())
