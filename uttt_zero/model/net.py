"""What every model is: ten integers in, 81 policy logits and 3 value logits out."""

import copy
from typing import Any, Self

from torch import Tensor, nn

from uttt_zero.layers import BoardEncoder


class Net(nn.Module):
    built_with: tuple[tuple[Any, ...], dict[str, Any]]  # its arguments, for `save_net`

    def __new__(cls, *arguments: Any, **keys: Any) -> Self:
        net = super().__new__(cls)
        vars(net)["built_with"] = arguments, keys
        return net

    def forward(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """int64 [n, 10] -> policy logits [n, 81], and win/draw/loss logits [n, 3] for the mover.

        Illegal moves are not masked here, and their logits may be anything. A net may return a
        dict of tensors third, for losses of the user's own. Nothing else reads it.
        """
        raise NotImplementedError

    def for_inference(self) -> "Net":
        """Return a net with the same outputs that torch may run faster, and need not train."""
        net = copy.deepcopy(self).eval()
        for encoder in [part for part in net.modules() if isinstance(part, BoardEncoder)]:
            encoder.fold()
        return net

    def hidden_weights(self) -> list[nn.Parameter]:
        """Return the matrices between hidden layers, which Muon trains. AdamW trains the rest."""
        return []
