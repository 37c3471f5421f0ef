"""The learner role: gradient steps on batches from the replay buffer."""

import math

import torch
from torch import Tensor

from uttt_zero.errors import RunError
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.settings import Device
from uttt_zero.training.config import LearnerConfig
from uttt_zero.training.cuda_step import GraphedStep
from uttt_zero.training.losses import compute_losses, entropy
from uttt_zero.training.muon import Muon
from uttt_zero.training.replay import Lesson
from uttt_zero.training.samples import Batch

WARM_UP_STEPS = 30
FINAL_RATE_SHARE = 0.02


def learning_rate(config: LearnerConfig, step: int, progress: float) -> float:
    """Warm up, hold, then fall in a line as the budget runs out."""
    decay = 1.0 if progress <= config.hold_share else (1 - progress) / (1 - config.hold_share)
    return config.learning_rate * min(1, (step + 1) / WARM_UP_STEPS) * max(decay, FINAL_RATE_SHARE)


class Learner:
    def __init__(self, config: LearnerConfig, device: Device, start: Checkpoint) -> None:
        self._config, self._start, self._device = config, start, device
        self._net = start.build().to(device).train()
        self._steps = start.step
        self._on_cuda = device == "cuda"
        self._rate = torch.zeros((), device=device)
        hidden = self._net.hidden_weights() if config.optimizer == "muon" else []
        self._muon = Muon(hidden, self._rate, config.weight_decay)
        self._adamw = torch.optim.AdamW(
            [weight for weight in self._net.parameters() if all(weight is not h for h in hidden)],
            lr=self._rate,
            betas=(0.9, 0.99),
            weight_decay=config.weight_decay,
            fused=True,
            capturable=self._on_cuda,
        )
        if self._on_cuda:
            torch.set_float32_matmul_precision("high")  # tensor cores for Muon
        self._run_step = GraphedStep(self._step) if self._on_cuda else self._step

    def train(self, lesson: Lesson, progress: float) -> dict[str, float]:
        """A step for each batch in the lesson. Returns its figures, by their metric names."""
        parts = (tensor.split(self._config.batch_size) for tensor in self._tensors(lesson.train))
        batches = list(zip(*parts, strict=True))
        total = torch.zeros(2, device=self._device)
        for batch in batches:
            rate = learning_rate(self._config, self._steps, progress)
            self._rate.fill_(rate)
            total += self._run_step(*batch)
            self._steps += 1
        policy, value = (total / len(batches)).tolist()
        if not math.isfinite(policy + value):
            raise RunError(
                f"the loss is not finite by step {self._steps}: lower learner.learning_rate"
            )
        return {
            "loss/policy": policy,
            "loss/value": value,
            "learner/rate": rate,
            "data/staleness": self._steps - float(lesson.train.steps.mean()),
            "data/window": lesson.window,
            **(self._held_out_figures(lesson.held_out) if lesson.held_out else {}),
        }

    def checkpoint(self, origin: dict[str, object]) -> Checkpoint:
        start = self._start
        checkpoint = Checkpoint.of(self._net, start.model, start.rules, step=self._steps, **origin)
        if not checkpoint.is_finite:
            raise RunError(f"the weights are not finite at step {self._steps}")
        return checkpoint

    def _step(self, positions: Tensor, policies: Tensor, wdls: Tensor) -> Tensor:
        self._net.zero_grad()
        with torch.autocast("cuda", torch.bfloat16, enabled=self._on_cuda, cache_enabled=False):
            losses = compute_losses(self._net, positions, policies, wdls)
        (losses.policy + self._config.value_weight * losses.value).backward()
        self._muon.step()
        self._adamw.step()
        return torch.stack([losses.policy.detach(), losses.value.detach()])

    @torch.no_grad()
    def _held_out_figures(self, batch: Batch) -> dict[str, float]:
        losses = compute_losses(self._net.eval(), *self._tensors(batch))
        self._net.train()
        return {
            "loss/policy_held_out": losses.policy.item(),
            "loss/value_held_out": losses.value.item(),
            "learner/entropy": entropy(losses.log_policy).item(),
        }

    def _tensors(self, batch: Batch) -> list[Tensor]:
        arrays = batch.positions, batch.policies, batch.wdls
        return [torch.tensor(array, device=self._device) for array in arrays]
