"""Check that two implementations of a net agree."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.errors import RunError
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.rules import legal_masks

if TYPE_CHECKING:
    from uttt_zero.model.net import Net

Predict = Callable[[Array], Prediction]
# The largest allowed difference in any probability, by device or back end. On 4,096 positions the
# shipped nets reach 5e-6 in float32. A compiled program reaches 5e-4 where training has left shared
# weights slightly apart, because it takes their mean. The GPUs' tolerances are untested, and
# that of bfloat16 is for the mean.
TOLERANCE = {"cpu": 2e-5, "compiled": 1e-3, "mps": 1e-3, "cuda": 3e-2, "bfloat16": 1e-2}


def torch_prediction(net: "Net", codes: Array) -> Prediction:
    import torch

    device = next(net.parameters(), torch.empty(0)).device
    with torch.no_grad():
        logits, wdl_logits, *_ = net(torch.tensor(codes, device=device).long())
    return Prediction(logits.numpy(force=True), wdl_logits.softmax(1).numpy(force=True))


def check_parity(
    name: str,
    predict: Predict,
    reference: Predict,
    states: Array,
    tolerance: float = TOLERANCE["cpu"],
    on_average: bool = False,
) -> float:
    """Return the largest difference between two predictors' probabilities on one batch.

    It covers legal moves and win/draw/loss. Raise RunError if it exceeds `tolerance`, or with
    `on_average` if the mean of each position's largest difference does.
    """
    by_position = differences(name, predict, reference, states)
    if not (error := by_position.mean() if on_average else by_position.max()) <= tolerance:
        raise RunError(f"{name} differs from the net by {error:.2g} at a batch of {len(states)}")
    return float(by_position.max())


def differences(name: str, predict: Predict, reference: Predict, states: Array) -> Array:
    """Return each position's largest difference in a probability."""
    codes, legal = encode_all(states), legal_masks(states)

    def probabilities(logits: Array, wdl: Array) -> Array:
        if (logits.shape, wdl.shape) != (legal.shape, (len(codes), 3)):
            raise RunError(f"{name} gives outputs of the wrong shape for a batch of {len(codes)}")
        logits = np.where(legal, logits, -np.inf)
        with np.errstate(invalid="ignore"):  # a NaN fails any check
            odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.hstack([odds / odds.sum(1, keepdims=True), wdl])

    return np.abs(probabilities(*predict(codes)) - probabilities(*reference(codes))).max(1)
