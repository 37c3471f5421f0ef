"""How much of its budget a run has spent. A branch's budget counts from its fork."""

import math

from uttt_zero.training.config import TrainConfig
from uttt_zero.training.store.state import Counters


def budget_ends(config: TrainConfig, counters: Counters) -> dict[str, float]:
    """Return the count at which each limit that is set ends the run."""
    ends = {unit: counters.at_fork.get(unit, 0) + limit for unit, limit in config.budget if limit}
    if config.offline.is_all:
        ends["games"] = min(counters.borrowed_games, ends.get("games", math.inf))
    return ends


def spent_shares(config: TrainConfig, counters: Counters) -> dict[str, float]:
    spent, shares = counters.spent(), {}
    for unit, end in budget_ends(config, counters).items():
        began = counters.at_fork.get(unit, 0)
        shares[unit] = max(0, spent[unit] - began) / (end - began) if end > began else 1.0
    if config.offline.is_all:  # offline games arrive long before the steps that train on them
        began = counters.at_fork.get("samples", 0)
        taken = counters.samples + config.learner.batch_size - began
        shares["games"] *= min(1, taken / max(1, counters.samples_earned - began))
    return shares


def has_all_games(config: TrainConfig, counters: Counters) -> bool:
    return counters.games >= budget_ends(config, counters).get("games", math.inf)


def spent_share(config: TrainConfig, counters: Counters) -> float:
    """Return the share of the budget that is spent, from 0 to 1, by the limit nearest its end."""
    return min(1.0, max(spent_shares(config, counters).values()))


def steps_left(config: TrainConfig, counters: Counters) -> float:
    ends = budget_ends(config, counters)
    left = [ends.get("steps", math.inf) - counters.steps]
    if "samples" in ends:
        left.append(math.ceil((ends["samples"] - counters.samples) / config.learner.batch_size))
    return min(left)
