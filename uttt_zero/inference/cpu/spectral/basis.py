"""The Fourier basis of a layer whose units the 8 symmetries permute.

The units of an orbit are pictured as points of the plane, which the symmetries move as they move
cells. A *butterfly* turns two values into their sum and difference, and a few of those turn an
orbit into its *spectrum*: parts that each vary as 1, x, y, xy, x² - y² or xy(x² - y²) does. A
symmetric layer never mixes parts of different kinds.
"""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.game.constants import CELL_IMAGE
from uttt_zero.model.layouts import fixed, joined

TILE = 4  # rows that a kernel works on together
KINDS = ("1", "x", "y", "xy", "x²-y²", "xy(x²-y²)")

# [symmetry, 2, 2], from where each sends the cells at (1, 0) and (0, 1).
_MATRICES = np.stack([CELL_IMAGE[:, [5, 7]] % 3 - 1, CELL_IMAGE[:, [5, 7]] // 3 - 1], axis=1)


class _Orbit(NamedTuple):
    points: list[tuple[int, int]]
    butterflies: list[list[tuple[int, int]]]  # by stage; each pairs two places in `points`
    kinds: list[str]  # what each place then holds


_ORBITS = (
    _Orbit([(0, 0)], [], ["1"]),
    _Orbit(
        [(1, 0), (-1, 0), (0, 1), (0, -1)], [[(0, 1), (2, 3)], [(0, 2)]], ["1", "x", "x²-y²", "y"]
    ),
    _Orbit(
        [(1, 1), (-1, 1), (1, -1), (-1, -1)],
        [[(0, 1), (2, 3)], [(0, 2), (1, 3)]],
        ["1", "x", "y", "xy"],
    ),
    _Orbit(
        [(2, 1), (-2, 1), (2, -1), (-2, -1), (1, 2), (-1, 2), (1, -2), (-1, -2)],
        [[(0, 1), (2, 3), (4, 5), (6, 7)], [(0, 2), (1, 3), (4, 6), (5, 7)], [(0, 4), (3, 7)]],
        ["1", "x", "y", "xy", "x²-y²", "x", "y", "xy(x²-y²)"],
    ),
)


class Basis(NamedTuple):
    """Where a layer's values lie among the rows of an array, which is transformed in place.

    The layer gets one more unit, the last, that is always 1. A bias is then a weight.
    """

    rows: Array  # [unit]: its row before the butterflies
    butterflies: Array  # [n, 2] of rows, which lead to the spectrum
    reversed_butterflies: Array  # and back
    spans: Array  # [kind, 2]: its first row, a multiple of TILE, and the row after its last
    size: int  # with the spare rows between the spans, which stay zero


def basis_of(layout: Array) -> Basis:
    """`model.layouts` says what a layout is."""
    orbits = _orbits(joined(layout, fixed(1)))
    kinds = np.empty(layout.shape[1] + 1, np.int64)
    for orbit, units in orbits:
        kinds[units] = [KINDS.index(kind) for kind in orbit.kinds]
    counts = np.bincount(kinds, minlength=len(KINDS))
    edges = np.cumsum([0, *(-(-counts // TILE) * TILE)])
    rows = np.empty(len(kinds), np.uint32)
    for kind, count in enumerate(counts):
        rows[kinds == kind] = edges[kind] + np.arange(count)
    # Stage by stage, so that no butterfly waits for the one just before it.
    pairs = [
        rows[units[list(pair)]]
        for stage in range(3)
        for orbit, units in orbits
        for pairs in orbit.butterflies[stage : stage + 1]
        for pair in pairs
    ]
    spans = np.column_stack([edges[:-1], edges[:-1] + counts])
    butterflies = np.array(pairs, np.uint32).reshape(-1, 2)
    return Basis(rows, butterflies, butterflies[::-1].copy(), spans, int(edges[-1]))


def _orbits(layout: Array) -> list[tuple[_Orbit, Array]]:
    """Each orbit, with the unit at each of its points."""
    found, is_free = [], np.ones(layout.shape[1], np.bool_)
    stays = layout == np.arange(layout.shape[1])
    for orbit in _ORBITS:
        images = _MATRICES @ orbit.points[0]
        reaches = (images[:, None] == orbit.points).all(2)  # [symmetry, point]
        for unit in np.flatnonzero((stays == reaches[:, :1]).all(0)):
            if is_free[unit]:
                found.append((orbit, units := layout[reaches.argmax(0), unit]))
                is_free[units] = False
    assert not is_free.any()
    return found
