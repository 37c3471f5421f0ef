"""The learner role: gradient steps on batches from the replay buffer."""

import math
import warnings
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import RunError
from uttt_zero.base.settings import Device
from uttt_zero.compiler.autograd import CompiledForward, CompiledLosses
from uttt_zero.compiler.front.tracing import Trace
from uttt_zero.inference.launchers import Launcher
from uttt_zero.inference.parity import Predict, torch_prediction
from uttt_zero.inference.processors import Processor, processor_of
from uttt_zero.inference.rounding import may_round
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.equivariance import SharedWeights
from uttt_zero.training.config import LearnerConfig
from uttt_zero.training.learner.annealing import annealed_rate
from uttt_zero.training.learner.average import MovingAverage
from uttt_zero.training.learner.diagnostics import held_out_figures, norms
from uttt_zero.training.learner.divergence import RATE_ADVICE, cause_of_divergence, is_finite
from uttt_zero.training.learner.loss_scaler import LossScaler
from uttt_zero.training.learner.losses import Outputs, Targets, loss_terms
from uttt_zero.training.learner.optimizers import AnnealedOptimizer
from uttt_zero.training.learner.team import Team, batch_shares
from uttt_zero.training.replay import Batch, Batches, empty_batch

Probe = Callable[[Predict], dict[str, float]]  # measures the net at each snapshot of the state


@dataclass(frozen=True)
class LearnerState:
    net: Checkpoint  # the candidate
    optimizer: dict[str, Array] = field(default_factory=dict)  # empty for a fresh optimizer
    samples: int = 0
    live: dict[str, Array] = field(default_factory=dict)  # the weights in training, if they differ


class Trained(NamedTuple):
    metrics: dict[str, float]
    state: LearnerState | None


class Learner:
    def __init__(
        self,
        config: LearnerConfig,
        device: Device,
        start: LearnerState,
        probe: Probe = lambda _: {},
        trace: Trace | None = None,  # the net traced in training mode, to run it compiled
        workers: int = 1,  # how many workers share each batch, this one included
        processor: Processor | None = None,  # by default, the fastest for the device
        recorded: Collection[str] = (),  # what the batches hold of each move
    ) -> None:
        self._config, self._start, self._device, self._probe = config, start.net, device, probe
        self._net = start.net.build().to(device).train()
        self._steps, self._samples = start.net.step, start.samples
        self._warm_up_from = 0 if start.optimizer else start.net.step
        processor = processor or processor_of(device)
        self._forward: Callable[[Tensor], tuple[Any, ...]] = self._net
        self._type = processor.learning_type
        self._is_on_cpu = not processor.launcher.needs_fixed_shapes
        self._rate, self._terms = torch.zeros((), device=device), loss_terms(config)
        self._loss_weights = self._rate.new_tensor([term.weight for term in self._terms.values()])
        self._compiled_losses = None
        if trace and self._is_on_cpu:
            rounds = self._type == torch.bfloat16 and may_round(start.net)
            self._type = torch.float32
            self._forward = CompiledForward(self._net, trace, rounds)
            if trace.losses and self._has_plain_losses():
                self._compiled_losses = CompiledLosses(self._net, trace, self._loss_weights, rounds)
        self._weights = [*self._net.parameters()]
        self._scaler = LossScaler(self._weights) if self._type == torch.float16 else None
        self._shared = SharedWeights(self._net)
        self._team = Team(self._net, self._shared) if workers > 1 else None
        self._rank = torch.distributed.get_rank() if self._team else 0
        self._own_size = batch_shares(config.batch_size, workers)[self._rank]
        # A step reads its inputs from these tensors, and adds its losses to `_losses`.
        self._batch = [
            tensor.to(device) for tensor in tensors_of(empty_batch(self._own_size, recorded))
        ]
        self._losses = torch.zeros_like(self._loss_weights)
        self._rate_at = annealed_rate(config)
        self._optimizer = AnnealedOptimizer(config, self._net, processor)
        self._optimizer.load(start.optimizer)
        self._average = MovingAverage(self._net, config.ema, self._steps) if config.ema else None
        if start.live:
            self._net.load_state_dict({name: torch.tensor(one) for name, one in start.live.items()})
        can_be_recorded = self._optimizer.can_be_recorded and not self._team
        self._launcher = (processor.launcher if can_be_recorded else Launcher)(self._step)

    def train(self, batches: Batches, progress: float, with_state: bool = False) -> Trained:
        """Take a step for each batch. `progress` is the share of the budget that is spent."""
        size, launcher = self._own_size, self._launcher
        if self._team:
            self._team.copy_first_net()
        first = self._steps - self._warm_up_from
        steps = range(first, first + len(batches.train.positions) // size)
        rates = [self._rate_at(step, progress) for step in steps]
        parts = (launcher.staged(tensor).split(size) for tensor in tensors_of(batches.train))
        self._losses.zero_()
        for inputs in zip(launcher.staged(torch.tensor(rates)), *parts, strict=True):
            self._steps += 1
            launcher.launch(*zip([self._rate, *self._batch], inputs, strict=True))
        launcher.wait()
        self._samples += len(steps) * self._config.batch_size
        losses = dict(zip(self._terms, (self._losses / len(steps)).tolist(), strict=True))
        if broken := [name for name, loss in losses.items() if not math.isfinite(loss)]:
            raise RunError(
                f"by step {self._steps}, the first loss that was not finite was "
                f"{' and '.join(broken)}. A resume with device=cpu looks for the cause, which may "
                f"be one loss's gradient. If it finds none, {RATE_ADVICE}"
            )
        metrics = {
            **{f"loss/{name}": loss for name, loss in losses.items()},
            "learner/rate": rates[-1],
            **norms(self._net),
            "data/staleness": self._steps - float(batches.train.steps.mean()),
            "data/window": batches.window,
        }
        with_state &= not self._rank
        with self._as_candidate():
            if batches.held_out:
                metrics |= self._held_out_metrics(batches.held_out)
            if with_state:
                metrics |= self._probe(partial(torch_prediction, self._net.eval()))
                self._net.train()
        return Trained(metrics, self.state() if with_state else None)

    def state(self) -> LearnerState:
        optimizer = self._optimizer.state()
        with self._as_candidate() as is_swapped:
            net = self._checkpoint()
        live = self._checkpoint().weights if is_swapped else {}
        arrays = chain(net.weights.values(), optimizer.values(), live.values())
        if not all(np.isfinite(array).all() for array in arrays):
            raise RunError(f"the weights are not finite at step {self._steps}: {RATE_ADVICE}")
        return LearnerState(net, optimizer, self._samples, live)

    def _checkpoint(self) -> Checkpoint:
        start = self._start
        origin = start.origin | {"step": self._steps}
        return replace(
            Checkpoint.of(self._net, start.model, start.rules, **origin), graph=start.graph
        )

    @contextmanager
    def _as_candidate(self) -> Iterator[bool]:
        """Give the net the weights that would play. Yield whether those are other weights."""
        if not (self._average or self._optimizer.has_modes):
            yield False
            return
        live = {name: one.clone() for name, one in self._net.state_dict().items()}
        self._optimizer.set_mode(is_training=False)
        if self._average:
            self._average.copy_to_net()
        yield True
        self._optimizer.set_mode(is_training=True)
        # The optimizer's way back rounds, and a run must not depend on when it was looked at.
        self._net.load_state_dict(live)

    def _has_plain_losses(self) -> bool:
        """Return whether only the built-in losses count, and no weight is known by two names."""
        names = [*self._net.named_parameters(remove_duplicate=False)]
        is_built_in = all(term.weight and not term.target for term in self._terms.values())
        return is_built_in and len(names) == len([*self._net.parameters()])

    def _step(self) -> None:
        if self._compiled_losses:
            positions, *targets = (tensor.numpy() for tensor in self._batch[:3])
            losses = self._compiled_losses.backward(positions, targets, 1 / self._config.batch_size)
        else:
            losses = self._backward_on_torch()
        # A GPU would have to stop for this question, so there `train` asks it after the last step.
        if self._is_on_cpu and not is_finite(
            losses @ self._loss_weights, *(w.grad for w in self._weights)
        ):
            cause = cause_of_divergence(self._net, self._terms, Targets.of(*self._batch))
            raise RunError(f"at step {self._steps}, {cause}")
        if self._team:
            losses = self._team.add_up(losses)
        elif not self._compiled_losses:
            self._shared.average_gradients()
        self._optimizer.step(self._rate)
        if not self._optimizer.keeps_symmetry:
            self._shared.tie()
        if self._average:
            self._average.update()
        # Keep the first losses that are not finite, as one such step spoils all later ones.
        self._losses += torch.where(self._losses.isfinite().all(), losses, 0)

    def _backward_on_torch(self) -> Tensor:
        """Set the weights' gradients by autograd, and return the losses."""
        self._net.zero_grad()
        kind, is_half = self._rate.device.type, self._type != torch.float32
        with torch.autocast(kind, self._type, enabled=is_half, cache_enabled=False):
            outputs, targets = self._predict(*self._batch)
        values = ((term.loss(outputs, targets), term.weight) for term in self._terms.values())
        losses = torch.stack([loss if weight else loss.detach() for loss, weight in values])
        losses = losses * (self._own_size / self._config.batch_size)
        loss = (losses * self._loss_weights).sum()
        if self._scaler:
            self._scaler.backward(loss)
        elif loss.requires_grad:
            loss.backward()
        return losses.detach()

    def _predict(self, *batch: Tensor) -> tuple[Outputs, Targets]:
        targets = Targets.of(*batch)
        return Outputs.of(*self._forward(targets.position)), targets

    @torch.no_grad()
    def _held_out_metrics(self, batch: Batch) -> dict[str, float]:
        # Put the layers in evaluation mode, but let the net itself still return its extra outputs.
        self._net.eval().training = bool(self._config.losses)
        seen = self._predict(*(tensor.to(self._device) for tensor in tensors_of(batch)))
        self._net.train()
        losses = {f"loss/{name}_held_out": t.loss(*seen).item() for name, t in self._terms.items()}
        return losses | held_out_figures(*seen)


def tensors_of(batch: Batch) -> list[Tensor]:
    """Return the batch's arrays, except `steps`, as tensors that share their memory.

    torch warns because arrays from Ray are read-only, but nothing writes to these.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return [torch.from_numpy(array) for array in batch[:-1]]
