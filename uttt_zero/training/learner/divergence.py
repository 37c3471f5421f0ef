"""Find out why a step's loss or gradient is not finite."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from uttt_zero.base.own.code import admitted
from uttt_zero.base.own.mistakes import definition_of
from uttt_zero.model.net import Net
from uttt_zero.training.learner.losses import Outputs, Targets, Term

RATE_ADVICE = (
    "lower learner.learning_rate, or a learner.weight_decay or value_weight that you raised"
)


def is_finite(*tensors: Tensor | None) -> bool:
    norms = (torch.linalg.vector_norm(one.detach()).item() for one in tensors if one is not None)
    return math.isfinite(sum(norms))


def cause_of_divergence(net: Net, terms: Mapping[str, Term], batch: Targets) -> str:
    """Take the step again on torch, one loss at a time, and name the first thing that fails."""
    outputs = Outputs.of(*net(batch.position))
    if not is_finite(outputs.policy_logits[batch.legal], outputs.wdl_logits):
        return f"the net's outputs are not finite: {RATE_ADVICE}{definition_of(type(net).forward)}"
    heads = [outputs.policy_logits, outputs.wdl_logits, *outputs.extra.values()]
    sources = {"": [one for one in heads if one.requires_grad]}
    sources[" within the net"] = [one for one in net.parameters() if one.requires_grad]
    for name, term in terms.items():
        label, lines = f"the loss {name}", f": {RATE_ADVICE}"
        if term.target:
            label, lines = f"{label} ({term.target})", definition_of(admitted[term.target])
        if not (loss := term.loss(outputs, batch)).isfinite():
            return f"{label} is {loss.item()}, though the net's logits are finite{lines}"
        for place, tensors in sources.items() if term.weight and loss.requires_grad else ():
            if not is_finite(*torch.autograd.grad(loss, tensors, None, True, allow_unused=True)):
                lines = (place and definition_of(type(net).forward)) or lines
                return f"the gradient of {label} is not finite{place}{lines}"
    return f"the loss or its gradient is not finite: {RATE_ADVICE}"
