"""The learner role: gradient steps on batches from the replay buffer."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uttt_zero.arrays import Array
from uttt_zero.errors import RunError
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.equivariance import SharedGradients
from uttt_zero.model.pattern import PatternNet
from uttt_zero.model.processors import processor_of
from uttt_zero.model.spectral.autograd import SpectralForward
from uttt_zero.model.spectral.blocks import blockwise_by_weight
from uttt_zero.settings import Device
from uttt_zero.training.config import LearnerConfig
from uttt_zero.training.endgames import EndgameSuite
from uttt_zero.training.loss_scaler import LossScaler
from uttt_zero.training.losses import Forward, compute_losses, entropy
from uttt_zero.training.muon import Muon
from uttt_zero.training.replay import Lesson
from uttt_zero.training.samples import Batch, empty_batch

WARM_UP_STEPS = 30
FINAL_RATE_SHARE = 0.02


def learning_rate(config: LearnerConfig, step: int, progress: float) -> float:
    """Warm up, hold, then fall in a line as the budget runs out."""
    decay = 1.0 if progress <= config.hold_share else (1 - progress) / (1 - config.hold_share)
    return config.learning_rate * min(1, (step + 1) / WARM_UP_STEPS) * max(decay, FINAL_RATE_SHARE)


@dataclass(frozen=True)
class LearnerState:
    net: Checkpoint
    optimizer: dict[str, Array] = field(default_factory=dict)  # empty for a fresh one
    samples: int = 0


class Trained(NamedTuple):
    figures: dict[str, float]  # by their metric names
    state: LearnerState | None


class Learner:
    def __init__(self, config: LearnerConfig, device: Device, start: LearnerState) -> None:
        self._config, self._start, self._device = config, start.net, device
        self._net = start.net.build().to(device).train()
        self._steps, self._samples = start.net.step, start.samples
        self._warm_up_from = 0 if start.optimizer else start.net.step
        processor = processor_of(device)
        self._launcher = processor.launcher(self._step)
        self._forward: Forward = self._net
        self._type, shortcuts = processor.learning_type, {}
        # The spectral kernels are for the CPU, where the sizes of a step may vary with its batch.
        if type(self._net) is PatternNet and not self._launcher.needs_fixed_shapes:
            self._forward, self._type = SpectralForward(self._net), torch.float32
            shortcuts = blockwise_by_weight(self._net)
        weights = list(self._net.parameters())
        self._scaler = LossScaler(weights) if self._type == torch.float16 else None
        # What a step reads, and what it adds to.
        self._batch = [tensor.to(device) for tensor in _tensors(empty_batch(config.batch_size))]
        self._rate, self._losses = torch.zeros((), device=device), torch.zeros(2, device=device)
        hidden = self._net.hidden_weights() if config.optimizer == "muon" else []
        precision = torch.bfloat16 if processor.learning_type == torch.bfloat16 else torch.float32
        self._muon = Muon(hidden, self._rate, config.weight_decay, precision, shortcuts)
        self._adamw = torch.optim.AdamW(
            [weight for weight in weights if all(weight is not h for h in hidden)],
            lr=self._rate,
            betas=(0.9, 0.99),
            weight_decay=config.weight_decay,
            fused=True,
            capturable=device == "cuda",
        )
        self._shared_gradients = SharedGradients(self._net.weight_orbits())
        self._endgames = EndgameSuite(start.net.rules, device)
        self._load_optimizer(start.optimizer)

    def train(self, lesson: Lesson, progress: float, with_state: bool = False) -> Trained:
        """A step for each batch in the lesson."""
        size, launcher = self._config.batch_size, self._launcher
        first = self._steps - self._warm_up_from
        steps = range(first, first + len(lesson.train.positions) // size)
        rates = [learning_rate(self._config, step, progress) for step in steps]
        batches = (launcher.staged(tensor).split(size) for tensor in _tensors(lesson.train))
        self._losses.zero_()
        for inputs in zip(launcher.staged(torch.tensor(rates)), *batches, strict=True):
            launcher.launch(*zip([self._rate, *self._batch], inputs, strict=True))
        launcher.wait()
        self._steps, self._samples = self._steps + len(steps), self._samples + len(steps) * size
        policy, value = (self._losses / len(steps)).tolist()
        if not math.isfinite(policy + value):
            raise RunError(
                f"the loss is not finite by step {self._steps}: lower learner.learning_rate"
            )
        figures = {
            "loss/policy": policy,
            "loss/value": value,
            "learner/rate": rates[-1],
            "data/staleness": self._steps - float(lesson.train.steps.mean()),
            "data/window": lesson.window,
            **(self._held_out_figures(lesson.held_out) if lesson.held_out else {}),
        }
        if not with_state:
            return Trained(figures, None)
        figures |= self._endgames.score(self._net.eval())
        self._net.train()
        return Trained(figures, self.state())

    def state(self) -> LearnerState:
        start = self._start
        net = Checkpoint.of(
            self._net, start.model, start.rules, **start.origin | {"step": self._steps}
        )
        optimizer = {name: t.cpu().numpy().copy() for name, t in self._optimizer_tensors().items()}
        if not (net.is_finite and all(np.isfinite(array).all() for array in optimizer.values())):
            raise RunError(f"the weights are not finite at step {self._steps}")
        return LearnerState(net, optimizer, self._samples)

    def _optimizer_tensors(self) -> dict[str, Tensor]:
        """By `optimizer/part/name of the weight`."""
        states: dict[str, Any] = {"muon": self._muon.state, "adamw": self._adamw.state}
        return {
            f"{optimizer}/{part}/{name}": tensor
            for optimizer, state in states.items()
            for name, weight in self._net.named_parameters()
            for part, tensor in state.get(weight, {}).items()
        }

    def _load_optimizer(self, arrays: dict[str, Array]) -> None:
        weights = dict(self._net.named_parameters())
        for key, array in arrays.items():
            optimizer, part, name = key.split("/", 2)
            tensor = torch.tensor(array, device=self._device)
            if optimizer == "muon":
                self._muon.state[weights[name]][part].copy_(tensor)
            elif weights[name] not in self._muon.state:  # an earlier release gave Muon fewer
                self._adamw.state[weights[name]][part] = tensor

    def _step(self) -> None:
        self._net.zero_grad()
        kind, is_half = self._rate.device.type, self._type != torch.float32
        with torch.autocast(kind, self._type, enabled=is_half, cache_enabled=False):
            losses = compute_losses(self._forward, *self._batch)
        loss = losses.policy + self._config.value_weight * losses.value
        if self._scaler:
            self._scaler.backward(loss)
        else:
            loss.backward()
        self._shared_gradients.apply()
        self._muon.step()
        self._adamw.step()
        self._losses += torch.stack([losses.policy.detach(), losses.value.detach()])

    @torch.no_grad()
    def _held_out_figures(self, batch: Batch) -> dict[str, float]:
        self._net.eval()
        losses = compute_losses(self._forward, *(t.to(self._device) for t in _tensors(batch)))
        self._net.train()
        return {
            "loss/policy_held_out": losses.policy.item(),
            "loss/value_held_out": losses.value.item(),
            "learner/entropy": entropy(losses.log_policy).item(),
        }


def _tensors(batch: Batch) -> list[Tensor]:
    """Without a copy. Arrays from Ray are read-only, and nothing writes to these."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return [torch.from_numpy(a) for a in (batch.positions, batch.policies, batch.wdls)]
