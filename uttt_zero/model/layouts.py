"""How the 8 symmetries move the units of a pattern net.

A *layout* says where each symmetry sends each unit of a layer: int [symmetry, unit]. A layer
commutes with the symmetries if weights that they send to one another, an *orbit*, are equal.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.game.constants import CELL_IMAGE, SYMMETRIES
from uttt_zero.model.pattern_arrays import PatternSizes

DRIFT = 1e-3  # training lets shared weights part by far less
_TURN, _MIRROR = 1, 4  # which make all the other symmetries

GRID = CELL_IMAGE  # nine units, which move as cells or boards do
# Eight units, one for each symmetry: eight views of one feature.
_VIEWS = np.array([[GRID.tolist().index(g[h].tolist()) for h in GRID] for g in GRID])


def fixed(units: int) -> Array:
    return np.tile(np.arange(units), (SYMMETRIES, 1))


def joined(*layouts: Array) -> Array:
    starts = np.cumsum([0, *(layout.shape[1] for layout in layouts)])
    return np.hstack([layout + start for layout, start in zip(layouts, starts, strict=False)])


def crossed(outer: Array, inner: Array) -> Array:
    """A unit for each pair, in row-major order."""
    return (outer[:, :, None] * inner.shape[1] + inner[:, None, :]).reshape(SYMMETRIES, -1)


def hidden(units: int) -> Array:
    """About half in grids, a sixteenth or more fixed, and the rest in views."""
    grids = units // 18
    views = (units - 9 * grids - units // 16) // 8
    return joined(*[_VIEWS] * views, *[GRID] * grids, fixed(units - 8 * views - 9 * grids))


class UnitLayouts(NamedTuple):
    features: Array  # of one board
    inputs: Array  # of the stem
    trunk: Array
    head: Array


def unit_layouts(sizes: PatternSizes) -> UnitLayouts:
    by_cell = sizes.features >= 9
    features = joined(*[GRID] * by_cell, fixed(sizes.features - 9 * by_cell))
    return UnitLayouts(
        features=features,
        inputs=joined(crossed(GRID, features), features, GRID, fixed(1)),
        trunk=hidden(sizes.width),
        head=joined(*[GRID] * (sizes.terms + 2), fixed(3)),
    )


def layer_layouts(sizes: PatternSizes) -> dict[str, tuple[Array, Array]]:
    """Each linear layer's inputs and outputs, by its name in `PatternNet`."""
    encoding, units = hidden(sizes.encoder_width), unit_layouts(sizes)
    pairs = [
        (joined(GRID, GRID, fixed(3)), encoding),
        *[(encoding, encoding)] * (sizes.encoder_depth - 1),
        (encoding, joined(units.features, *[GRID] * (1 + sizes.terms))),
        (units.inputs, units.trunk),
        *[(units.trunk, units.trunk)] * (sizes.blocks * (2 + sizes.gated)),
        (units.trunk, units.head),
    ]
    return dict(zip(sizes.layers(), pairs, strict=True))


def shares_weights(sizes: PatternSizes, weights: Mapping[str, Array]) -> bool:
    """A `symmetric` net that was trained on elsewhere may no longer do so."""
    for name, (inputs, outputs) in layer_layouts(sizes).items():
        weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
        for symmetry in (_TURN, _MIRROR):
            rows, columns = outputs[symmetry], inputs[symmetry]
            if max(abs(weight[rows][:, columns] - weight).max(), *abs(bias[rows] - bias)) > DRIFT:
                return False
    return True
