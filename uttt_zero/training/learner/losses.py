"""What the learner minimises: named terms, each a mean over a batch, summed with their weights."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor

from uttt_zero.base.own.code import TARGET, function
from uttt_zero.compiler.front.tracing import trace_function
from uttt_zero.compiler.graph import LOGITS, MOVES, TracedNet
from uttt_zero.training.config import LearnerConfig, LossConfig
from uttt_zero.training.replay import RECORDED


class Outputs(NamedTuple):
    policy_logits: Tensor  # [n, 81], with illegal moves not masked
    wdl_logits: Tensor  # [n, 3]
    extra: Mapping[str, Tensor]

    @classmethod
    def of(cls, policy: Tensor, wdl: Tensor, extra: Mapping[str, Tensor] = {}) -> Self:
        """Wrap a net's outputs, converting any floating-point precision to float32."""
        floats = {n: t.float() if t.is_floating_point() else t for n, t in extra.items()}
        return cls(policy.float(), wdl.float(), floats)


class Targets(NamedTuple):
    """A `Batch` as the losses see it. Everything is from the mover's side."""

    position: Tensor  # int64 [n, 10]
    policy: Tensor  # float32 [n, 81]
    legal: Tensor  # bool [n, 81]
    wdl: Tensor  # float32 [n, 3]
    final_boards: Tensor  # int64 [n, 9]
    result: Tensor  # int64 [n]
    ply: Tensor  # int64 [n]
    move: Tensor  # int64 [n]
    moves_left: Tensor  # int64 [n]
    recorded: Mapping[str, Tensor]  # those of the next two that `selfplay.record` names

    @property
    def move_values(self) -> Tensor:
        """float32 [n, 81]"""
        return self._recorded("move_values")

    @property
    def visits(self) -> Tensor:
        """float32 [n, 81]"""
        return self._recorded("visits")

    @classmethod
    def of(cls, positions: Tensor, policies: Tensor, wdls: Tensor, *others: Tensor) -> Self:
        policy = _dequantized(policies.float())
        integers: Any = (one.long() for one in others[: -len(RECORDED)])
        pairs = zip(RECORDED, others[-len(RECORDED) :], strict=True)
        recorded = {name: one for name, one in pairs if one.shape[1]}
        return cls(positions.long(), policy, policies.bool(), wdls, *integers, recorded=recorded)  # type: ignore[misc]

    def _recorded(self, name: str) -> Tensor:
        if name not in self.recorded:
            raise LookupError(f"batch.{name} is there only if selfplay.record names it")
        return self.recorded[name]


class Term(NamedTuple):
    loss: Callable[[Outputs, Targets], Tensor]
    weight: float
    target: str | None  # if it is the user's own


def loss_terms(config: LearnerConfig) -> dict[str, Term]:
    return {name: loss_term(name, config) for name in loss_configs(config)}


def loss_configs(config: LearnerConfig) -> dict[str, LossConfig]:
    """Return the losses in use: always `policy` and `value`, and any other that is not null."""
    given = {name: loss for name, loss in config.losses.items() if loss}
    return dict.fromkeys(("policy", "value"), LossConfig()) | given


def loss_term(name: str, config: LearnerConfig) -> Term:
    settings = loss_configs(config)[name]
    loss = function(settings.model_extra or name, {"policy": policy_loss, "value": value_loss})
    weight = settings.weight * (config.value_weight if name == "value" else 1)
    return Term(loss, weight, (settings.model_extra or {}).get(TARGET))


def policy_loss(outputs: Outputs, batch: Targets) -> Tensor:
    """Return the mean cross-entropy of the policy with its target, in nats."""
    return cross_entropies(batch.policy, log_policy(outputs.policy_logits, batch.legal)).mean()


def value_loss(outputs: Outputs, batch: Targets) -> Tensor:
    return cross_entropies(batch.wdl, outputs.wdl_logits.log_softmax(1)).mean()


@cache
def traced_losses() -> TracedNet:
    """Return the graph of the two losses above, from the logits and a `Batch`'s targets."""

    def losses(columns: Tensor) -> Tensor:
        logits, wdl_logits, policies, wdls = columns.split([MOVES, 3, MOVES, 3], 1)
        policy = cross_entropies(_dequantized(policies), log_policy(logits, policies > 0))
        return torch.stack([policy, cross_entropies(wdls, wdl_logits.log_softmax(1))], 1)

    return trace_function(losses, 2 * LOGITS)


def cross_entropies(targets: Tensor, logs: Tensor) -> Tensor:
    return -(targets * logs).sum(1)


def log_policy(logits: Tensor, legal: Tensor) -> Tensor:
    """Return the policy's log-probabilities, with illegal moves masked before the softmax."""
    return torch.where(legal, logits, -1e9).log_softmax(1)


def _dequantized(policies: Tensor) -> Tensor:
    weights = (policies - 1).relu() ** 2
    return weights / weights.sum(1, keepdim=True).clamp(min=1)  # a program's spare lanes are zeros
