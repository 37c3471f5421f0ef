import torch
from helpers import untrained

from uttt_zero import Position


def test_the_small_net_keeps_its_size():
    assert sum(weight.size for weight in untrained("small").weights.values()) == 97_216


def test_conv_planes_are_laid_out_like_the_board():
    position = torch.tensor(Position().play("b9", "d8").encode())[None]
    mine, theirs, *closed, allowed = untrained("conv").build().planes(position)[0]
    assert (mine.nonzero().tolist(), theirs.nonzero().tolist()) == ([[0, 1]], [[1, 3]])
    assert allowed[3:6, :3].sum() == allowed.sum() == 9
    assert not torch.stack(closed).any()
