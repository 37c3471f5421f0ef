"""How the 8 symmetries move the units of a layer.

A *layout* says where each symmetry sends each unit: int [symmetry, unit]. A linear layer commutes
with the symmetries if the weights that they send to one another, an *orbit*, are equal.
"""

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.game.constants import CELL_IMAGE, SYMMETRIES

# The share of a matrix's norm that may break its symmetry. Rounding in training leaves far less.
MOST_ASYMMETRY = 1e-4
GRID = CELL_IMAGE  # nine units, which move as cells or boards do
# Eight units, one for each symmetry: the regular representation.
_VIEWS = np.array([[GRID.tolist().index(g[h].tolist()) for h in GRID] for g in GRID])


def fixed(units: int) -> Array:
    """Return the layout of units that no symmetry moves."""
    return np.tile(np.arange(units), (SYMMETRIES, 1))


def joined(*layouts: Array) -> Array:
    """Return the layout of a concatenation."""
    starts = np.cumsum([0, *(layout.shape[1] for layout in layouts)])
    return np.hstack([layout + start for layout, start in zip(layouts, starts, strict=False)])


def crossed(outer: Array, inner: Array) -> Array:
    """Return the layout of a flattened [outer, inner] array."""
    return (outer[:, :, None] * inner.shape[1] + inner[:, None, :]).reshape(SYMMETRIES, -1)


def hidden(units: int) -> Array:
    """Return a layout for a hidden layer: half in grids, a sixteenth fixed, the rest in eights."""
    grids = units // 18
    views = (units - 9 * grids - units // 16) // 8
    return joined(*[_VIEWS] * views, *[GRID] * grids, fixed(units - 8 * views - 9 * grids))
