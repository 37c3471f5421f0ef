"""What the learner measures of its net. `training/metrics/tensorboard.py` says what each means."""

import numpy as np
import torch
from torch import nn

from uttt_zero.game.constants import PHASES
from uttt_zero.model.net import Net
from uttt_zero.training.learner.losses import Outputs, Targets, cross_entropies, log_policy

CALIBRATION_BINS = 10


def norms(net: Net) -> dict[str, float]:
    weights = list(net.parameters())
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    return {
        "learner/gradient_norm": nn.utils.get_total_norm(gradients).item(),
        "learner/weight_norm": nn.utils.get_total_norm(weights).item(),
    }


def held_out_figures(outputs: Outputs, batch: Targets) -> dict[str, float]:
    logs, wdl_logs = (
        log_policy(outputs.policy_logits, batch.legal),
        outputs.wdl_logits.log_softmax(1),
    )
    losses = {
        "policy": cross_entropies(batch.policy, logs),
        "value": cross_entropies(batch.wdl, wdl_logs),
    }
    figures = {
        "learner/entropy": cross_entropies(logs.exp(), logs).mean().item(),
        "learner/target_entropy": torch.special.entr(batch.policy).sum(1).mean().item(),
    }
    phases = np.digitize(batch.ply.cpu(), list(PHASES.values())) - 1
    for name, loss in losses.items():
        for number, phase in enumerate(PHASES):
            if (own := loss.cpu().numpy()[phases == number]).size:
                figures[f"phase/{name}_{phase}"] = float(own.mean())
    (win, draw, _), result = wdl_logs.exp().cpu().numpy().T, batch.result.cpu().numpy()
    score = win + draw / 2
    errors = np.bincount((CALIBRATION_BINS * score).astype(int), score - (result + 1) / 2)
    return figures | {
        "value/calibration_error": float(np.abs(errors).sum() / len(score)),
        "value/draw_bias": float(np.mean(draw - (result == 0))),
    }
