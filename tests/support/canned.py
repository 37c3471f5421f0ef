"""Roles that do no real work, for tests of the training loop and of what it stores.

The driver, the buffer, the gate's tests and the fit of the ratings are real. Self-play deals out
games from a stock. A net has an Elo, which decides its matches by chance.
"""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
from helpers import play_games, simulated_scores, train_config, untrained

from uttt_zero.training.driver import learner_calls, loop, selfplay_calls
from uttt_zero.training.driver.compiled_run import ProgramWatch
from uttt_zero.training.evaluator import gate, matches, rating
from uttt_zero.training.learner import LearnerState, Trained
from uttt_zero.training.metrics import tensorboard
from uttt_zero.training.plan import Plan
from uttt_zero.training.replay import Games
from uttt_zero.training.selfplay import NewGames

GAMES_A_CALL = 4
SCORE = {"value_error": 0.5, "policy_agreement": 0.5, "phases": {}}
ELO_WEIGHT = "head.bias"  # its first element is the net's Elo


@cache
def stock(rules):
    config = train_config("search.simulations=1", f"rules={rules}")
    return play_games(config, 3000, plan=Plan("cpu", games=512), champion=untrained(rules=rules))


def with_elo(net, elo, **origin):
    weights = net.weights | {ELO_WEIGHT: np.full_like(net.weights[ELO_WEIGHT], elo)}
    return replace(net, weights=weights, origin=net.origin | origin)


def elo_of(net):
    return float(net.weights[ELO_WEIGHT][0])


class Backend:
    heads = None

    def __init__(self, net, *_, prefers_speed):
        self.load(net)

    def load(self, net):
        self.elo = elo_of(net)

    def channel(self, capacity):
        return None


def install(patch):
    """Returns the world, whose `elo_at(step)` a test may replace. By default the net improves."""
    world = SimpleNamespace(elo_at=lambda step: 10.0 * step, rng=np.random.default_rng(0), dealt=0)

    class SelfPlay:
        def __init__(self, config, plan, serial, champion, from_file):
            self.config, self.step = config, champion.step

        def play(self, seconds, champion, search, past, stored):
            self.step = champion.step if champion else self.step
            games = stock(self.config.rules).part(world.dealt, world.dealt + GAMES_A_CALL)
            assert games.size, "the stock of games is used up"
            world.dealt += games.size
            games = games._replace(steps=np.full(games.size, self.step))
            simulations = games.targets * (search or self.config.search).simulations
            return NewGames(games, simulations, targets=games.targets)

    class Learner:
        def __init__(self, config, device, start, probe, trace, workers, recorded):
            self.size, self.held = config.batch_size, start

        def train(self, batches, progress, with_state=False):
            samples = len(batches.train.positions)
            step = self.held.net.step + samples // self.size
            net = with_elo(self.held.net, world.elo_at(step), step=step)
            self.held = LearnerState(net, self.held.optimizer, self.held.samples + samples)
            return Trained({"loss/policy": 1, "loss/value": 1}, self.held if with_state else None)

        def state(self):
            return self.held

    def play_match(first, second, openings):
        scores = simulated_scores(
            world.rng, first.backend.elo - second.backend.elo, len(openings.states)
        )
        first.simulations += 100 * scores.size
        return scores

    def load_anchor(spec, seed):
        elo = train_config().rating.anchors[spec]
        return SimpleNamespace(backend=SimpleNamespace(elo=elo), simulations=0)

    patch.setattr(selfplay_calls, "SelfPlay", SelfPlay)
    patch.setattr(learner_calls, "Learner", Learner)
    patch.setattr(matches, "create_backend", Backend)
    patch.setattr(gate, "_play", lambda two, first, *_: (play_match(*two, first), Games.none()))
    patch.setattr(rating, "play_match", play_match)
    patch.setattr(rating, "load_frozen_set", lambda _: SimpleNamespace(score=lambda _: SCORE))
    patch.setattr(rating, "load_anchor", load_anchor)
    patch.setattr(ProgramWatch, "check_if_due", lambda self, is_last: None)
    patch.setattr(loop, "warm_kernels", lambda config, net: None)
    patch.setattr(tensorboard, "_heat_map", lambda counts: np.zeros((1, 1, 4), np.uint8))
    return world
