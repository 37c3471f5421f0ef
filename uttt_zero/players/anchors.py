"""Players whose strength is fixed, and which play many games at once."""

import re

import numpy as np

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import NEWEST_NETS, shipped_nets
from uttt_zero.inference.devices import create_backend
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.batched_net import BatchedNet
from uttt_zero.players.player import BatchPlayer
from uttt_zero.players.spec import load_player, net_budget
from uttt_zero.search.config import SearchConfig


def load_anchor(spec: str, seed: int) -> BatchPlayer:
    name, _, count = spec.partition("@")
    if name in NEWEST_NETS:
        raise InputError(f"{spec} is no anchor, for a later release may give {name} other weights")
    if name in shipped_nets() and re.fullmatch(r"[1-9][0-9_]*", count):
        backend = create_backend(Checkpoint.load(shipped_nets()[name]).build(), "cpu", exact=True)
        search = SearchConfig(simulations=int(net_budget(f"net@{count}").effort))
        return BatchedNet(backend, search, np.random.default_rng(seed))
    if not re.fullmatch(r"random|uct@[0-9_]+", spec):
        raise InputError(f"an anchor is random, uct@PLAYOUTS or such as net-small@16, not {spec}")
    player = load_player(spec, seed=seed)
    assert isinstance(player, BatchPlayer)
    return player
