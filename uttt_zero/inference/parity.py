"""Check that two implementations of a net agree."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.game.encoding import CODE_LENGTH, encode_all
from uttt_zero.game.rules import legal_masks

if TYPE_CHECKING:
    from uttt_zero.model.net import Net

Predict = Callable[[Array], Prediction]
# The largest allowed difference in any probability, by device or back end. On 4,096 positions the
# shipped nets reach 5e-6 in float32. A compiled program reaches 5e-4 where training has left shared
# weights slightly apart, because it takes their mean. The GPUs' tolerances are untested.
TOLERANCE = {"cpu": 2e-5, "compiled": 1e-3, "mps": 1e-3, "cuda": 3e-2}


def torch_prediction(net: "Net", codes: Array) -> Prediction:
    import torch

    device = next(net.parameters(), torch.empty(0)).device
    with torch.no_grad():
        logits, wdl_logits, *_ = net(torch.tensor(codes, device=device).long())
    return Prediction(logits.numpy(force=True), wdl_logits.softmax(1).numpy(force=True))


def check_outputs(net: "Net", name: str) -> None:
    """Refuse a module that does not return what a `Net` should."""
    import torch

    try:
        outputs = net(torch.zeros((2, CODE_LENGTH), dtype=torch.int64))
        shapes = [tuple(output.shape) for output in outputs[:2]]
    except Exception as error:  # a model of the user's own may do anything
        raise InputError(f"model {name} fails on a batch of positions: {error!r}") from None
    if shapes != [(2, 81), (2, 3)]:
        raise InputError(f"model {name} should return [n, 81] and [n, 3], not {shapes} for n = 2")
    if not all(output.is_floating_point() for output in outputs[:2]):
        types = " and ".join(str(output.dtype) for output in outputs[:2])
        raise InputError(f"model {name} should return logits in floating point, not {types}")
    if len(outputs) > 3 or not all(isinstance(extra, Mapping) for extra in outputs[2:]):
        raise InputError(f"model {name} should return its extra outputs third, as one dict")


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
    codes, legal = encode_all(states), legal_masks(states)

    def probabilities(logits: Array, wdl: Array) -> Array:
        if (logits.shape, wdl.shape) != (legal.shape, (len(codes), 3)):
            raise RunError(f"{name} gives outputs of the wrong shape for a batch of {len(codes)}")
        logits = np.where(legal, logits, -np.inf)
        with np.errstate(invalid="ignore"):  # a NaN fails below
            odds = np.exp(logits - logits.max(1, keepdims=True))
        return np.hstack([odds / odds.sum(1, keepdims=True), wdl])

    by_position = np.abs(probabilities(*predict(codes)) - probabilities(*reference(codes))).max(1)
    if not (error := by_position.mean() if on_average else by_position.max()) <= tolerance:
        raise RunError(f"{name} differs from the net by {error:.2g} at a batch of {len(codes)}")
    return float(by_position.max())
