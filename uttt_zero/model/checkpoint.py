"""A net's weights with what is needed to use them, as plain data and as one safetensors file.

torch is imported only where it is used, so that a pattern net can play without it.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import find_checkpoint, is_onnx, read_arrays, write_arrays
from uttt_zero.base.settings import Rules, Settings, check_rules, naming_bad_keys
from uttt_zero.model.calibration import calibration_of
from uttt_zero.model.pattern_arrays import PatternSizes

if TYPE_CHECKING:
    from uttt_zero.model.net import Net

VERSION = 1


class _Header(Settings):
    rules: Rules
    model: dict[str, Any]
    origin: dict[str, Any]


@dataclass(frozen=True)
class Checkpoint:
    model: dict[str, Any]
    rules: Rules
    weights: dict[str, Array]
    origin: dict[str, Any]  # where it came from: its step, games, run and so on

    @classmethod
    def of(cls, net: "Net", model: dict[str, Any], rules: Rules, **origin: Any) -> "Checkpoint":
        weights = {name: value.cpu().numpy().copy() for name, value in net.state_dict().items()}
        return cls(model, rules, weights, origin)

    @classmethod
    def untrained(cls, model: dict[str, Any], rules: Rules, seed: int) -> "Checkpoint":
        import torch

        from uttt_zero.model.architectures import build_net

        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            net = build_net(model)
        for weight, firsts in net.weight_orbits().items():
            weight.data = weight.data.flatten()[firsts].view_as(weight)
        return cls.of(net, model, rules, step=0)

    @property
    def step(self) -> int:
        return self.origin["step"]

    @property
    def is_finite(self) -> bool:
        return all(np.isfinite(weight).all() for weight in self.weights.values())

    def build(self) -> "Net":
        """A float32 net on the CPU, in evaluation mode."""
        import torch

        from uttt_zero.model.architectures import build_net

        with torch.random.fork_rng(devices=[]):
            net = build_net(self.model)
        net.load_state_dict({name: torch.tensor(value) for name, value in self.weights.items()})
        return net.eval()

    @property
    def header(self) -> dict[str, Any]:
        return {"rules": self.rules, "model": self.model, "origin": self.origin}

    def save(self, path: Path, notes: dict[str, str] | None = None) -> None:
        write_arrays(path, "checkpoint", VERSION, self.header, self.weights, notes)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        if is_onnx(path):
            raise InputError(f"{path} is an ONNX file, which can only play: name a checkpoint")
        return cls.checked(path, *read_arrays(path, "checkpoint", VERSION))

    @classmethod
    def checked(cls, path: Path, fields: dict[str, Any], weights: dict[str, Array]) -> "Checkpoint":
        """From what was read at `path`."""
        try:
            with naming_bad_keys():
                header = _Header(**fields)
            calibration_of(header.origin)
            expected = _blank_weights(header.model)
        except InputError as error:
            raise type(error)(f"{path} has a header that cannot be used: {error}") from None
        if {n: w.shape for n, w in weights.items()} != {n: w.shape for n, w in expected.items()}:
            raise InputError(f"{path} holds weights that do not fit the model in its header")
        weights = {name: _as_type_of(expected[name], w, path) for name, w in weights.items()}
        checkpoint = cls(header.model, header.rules, weights, header.origin)
        if not checkpoint.is_finite:
            raise InputError(f"{path} holds weights that are not finite")
        return checkpoint


def _blank_weights(model: dict[str, Any]) -> dict[str, Array]:
    """Of the right shapes and types. They take no memory, for a header's sizes may be absurd."""
    if sizes := PatternSizes.of(model):
        shapes = sizes.weight_shapes()
        return {name: np.broadcast_to(np.float32(0), shape) for name, shape in shapes.items()}
    import torch

    from uttt_zero.model.architectures import build_net

    with torch.device("meta"):
        weights = build_net(model).state_dict()
    return {
        name: np.broadcast_to(torch.zeros((), dtype=weight.dtype).numpy(), weight.shape)
        for name, weight in weights.items()
    }


def _as_type_of(expected: Array, weight: Array, path: Path) -> Array:
    """A net may have been saved in half or double precision."""
    if expected.dtype.kind != "f":
        return weight
    if weight.dtype.kind != "f":
        raise InputError(f"{path} holds weights of type {weight.dtype}, which should be floats")
    with np.errstate(over="ignore"):  # what becomes infinite is refused as such
        return weight.astype(expected.dtype, copy=False)


def load_for_rules(source: str, rules: Rules | None) -> Checkpoint:
    """`rules` choose which net `net` is, and any other must have learned them."""
    checkpoint = Checkpoint.load(find_checkpoint(source, rules or "standard"))
    if rules not in (None, checkpoint.rules):
        raise InputError(f"checkpoint={source} learned rules={checkpoint.rules}, not {rules}")
    return checkpoint


def load_init(source: str, rules: Rules, model: dict[str, Any] | None) -> Checkpoint:
    """A run's first net. `init=net model=small` must keep working, so it means `net-small`."""
    if source == "net" and (small := Checkpoint.load(find_checkpoint("net-small"))).model == model:
        return small
    return Checkpoint.load(find_checkpoint(source, rules))


def load_net(source: str | os.PathLike[str] = "net", *, rules: Rules = "standard") -> "Net":
    """A shipped net, a checkpoint file or a run folder's champion, as a torch module.

    It maps int64 [n, 10] to policy logits [n, 81] and win/draw/loss logits [n, 3]. `rules`
    only choose which net `net` is.
    """
    check_rules(rules)
    return Checkpoint.load(find_checkpoint(source, rules)).build()
