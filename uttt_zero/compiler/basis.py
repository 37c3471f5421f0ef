"""The Fourier basis of a layer whose units the 8 symmetries permute.

The units of an orbit are pictured as points of the plane, which the symmetries move as they move
cells. Sums and differences turn an orbit into its *spectrum*: parts that each vary as 1, x, y, xy,
x² - y² or xy(x² - y²) does. These are the irreducible representations. A symmetric layer never
mixes two kinds, and treats x and y alike, so its matrix is block-diagonal in that basis.
"""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.game.constants import CELL_IMAGE

# The kinds that share a block.
_BLOCKS = (["1"], ["x", "y"], ["xy"], ["x²-y²"], ["xy(x²-y²)"])
# Each symmetry's matrix, as [symmetry, 2, 2], found from where it sends (1, 0) and (0, 1).
_MATRICES = np.stack([CELL_IMAGE[:, [5, 7]] % 3 - 1, CELL_IMAGE[:, [5, 7]] // 3 - 1], axis=1)


class _Orbit(NamedTuple):
    points: list[tuple[int, int]]  # each four of these get a Hadamard transform,
    pairs: list[tuple[int, int]]  # and then each of these pairs of places
    kinds: dict[str, list[int]]  # the places that then hold each kind


_ORBITS = (
    _Orbit([(0, 0)], [], {"1": [0]}),
    _Orbit(
        [(1, 0), (0, 1), (0, -1), (-1, 0)], [(2, 1)], {"1": [0], "x": [2], "y": [1], "x²-y²": [3]}
    ),
    _Orbit([(1, 1), (-1, 1), (1, -1), (-1, -1)], [], {"1": [0], "x": [1], "y": [2], "xy": [3]}),
    _Orbit(
        [(2, 1), (-2, 1), (2, -1), (-2, -1), (1, 2), (1, -2), (-1, 2), (-1, -2)],
        [(0, 4), (3, 7)],
        {"1": [0], "x": [1, 6], "y": [5, 2], "xy": [3], "x²-y²": [4], "xy(x²-y²)": [7]},
    ),
)


class Basis(NamedTuple):
    """An in-place Fourier transform, in which each part of the spectrum replaces one unit."""

    fours: Array  # [n, 4] of units
    pairs: Array  # [n, 2]
    blocks: list[Array]  # each [1 or 2 kinds, part]


def basis_of(layout: Array) -> Basis:
    orbits = _orbits(layout)

    def places(kind: str) -> Array:
        return np.concatenate([units[:, one.kinds.get(kind, [])].ravel() for one, units in orbits])

    return Basis(
        np.concatenate([units.reshape(-1, 4) for _, units in orbits[1:]]),
        np.concatenate([units[:, one.pairs].reshape(-1, 2) for one, units in orbits]),
        [np.stack([places(kind) for kind in block]) for block in _BLOCKS],
    )


def _orbits(layout: Array) -> list[tuple[_Orbit, Array]]:
    """Return each shape of orbit with its units, as [orbit, point]."""
    found, stays, is_valid = [], layout == np.arange(layout.shape[1]), True
    for orbit in _ORBITS:
        moved = _MATRICES @ np.transpose(orbit.points)  # [symmetry, axis, point]
        images = (moved.mT[:, :, None] == orbit.points).all(3).argmax(2)  # [symmetry, point]
        reaches = images[:, :1] == np.arange(len(orbit.points))
        units = layout[:, (stays == reaches[:, :1]).all(0)][reaches.argmax(0)].T
        units = units[np.unique(units.min(1), return_index=True)[1]]
        is_valid &= np.array_equal(
            layout.take(units, 1, mode="clip"), units[:, images].swapaxes(0, 1)
        )
        found.append((orbit, units))
    covered = np.sort(np.concatenate([units.ravel() for _, units in found]))
    if not (is_valid and np.array_equal(covered, np.arange(layout.shape[1]))):
        raise ValueError("a layout should be made with fixed, GRID, hidden, joined and crossed")
    return found
