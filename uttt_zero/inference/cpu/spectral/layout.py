"""A pattern net's weights and working memory, as the spectral kernels take them."""

from typing import NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.simd_packs import PACK
from uttt_zero.game.constants import PATTERNS
from uttt_zero.game.symmetry import PATTERN_IMAGE
from uttt_zero.inference.cpu.fused import aligned
from uttt_zero.inference.cpu.spectral.algebra import to_matrix
from uttt_zero.inference.cpu.spectral.basis import TILE, Basis, basis_of
from uttt_zero.model.layouts import GRID, fixed, unit_layouts
from uttt_zero.model.pattern_arrays import Linear, PatternSizes


class Wiring(NamedTuple):
    """All that depends on the net's shape alone.

    The encoder sees one pattern of each class of images. A pattern's *turn* is the symmetry that
    makes it from that one, and turns the encoder's outputs likewise.
    """

    inputs: Basis
    trunk: Basis
    head: Basis
    turns: Array  # [pattern]
    feature_rows: Array  # [turn, board or 9 for the forced one, feature]: its row in the inputs
    cells: Array  # [turn, cell]: where the turn sends it
    board_terms: int
    terms: int
    gated: bool


class Matrices(NamedTuple):
    stem: Array
    blocks: Array  # [block, layer]: first, the gate if there is one, and second
    head: Array

    def tiled(self) -> "Matrices":
        """Each as [output row / TILE, input row, TILE], the order in which `multiply` reads it."""
        tile = f"V{4 * TILE}"  # NumPy moves these much faster than short rows
        return Matrices(*(m.view(tile).mT.copy()[..., None].view(np.float32) for m in self))

    def transposed(self) -> "Matrices":
        return Matrices(*(matrix.mT.copy() for matrix in self))


class Lookup(NamedTuple):
    encoded: Array  # float32 [n, outputs of the encoder]
    rows: Array  # [pattern]: the row of its class


class Tape(NamedTuple):
    """What one chunk of positions leaves in each layer. All end in [group, row, PACK]."""

    inputs: Array
    trunks: Array  # [block + 1]: the last one becomes units
    branches: Array  # [block, 3]: the units of two layers, then the spectrum that `second` reads
    rectified: Array  # the spectrum that the head reads
    head: Array


class Layout:
    def __init__(self, sizes: PatternSizes) -> None:
        units = unit_layouts(sizes)
        inputs, trunk, head, features = (
            layout if sizes.symmetric else fixed(layout.shape[1])
            for layout in (units.inputs, units.trunk, units.head, units.features)
        )
        images = PATTERN_IMAGE if sizes.symmetric else PATTERN_IMAGE[:1]
        self.patterns, classes = np.unique(images.min(0), return_inverse=True)
        self.classes = classes.astype(np.uint16)  # [pattern]: its place in `patterns`
        turns = (images[:, self.patterns[classes]] == np.arange(PATTERNS)).argmax(0)
        stem = basis_of(inputs)
        slots = sizes.features * np.arange(10)[:, None] + features[:, None]
        self.wiring = Wiring(
            inputs=stem,
            trunk=basis_of(trunk),
            head=basis_of(head),
            turns=turns.astype(np.uint8),
            feature_rows=stem.rows[slots].astype(np.uint32, order="C"),
            cells=GRID.astype(np.uint8, order="C"),
            board_terms=sizes.board_terms,
            terms=sizes.terms,
            gated=sizes.gated,
        )
        self._blocks = sizes.blocks

    def zeros(self) -> Matrices:
        inputs, trunk, head = (basis.size for basis in self.wiring[:3])
        blocks = (self._blocks, 2 + self.wiring.gated, trunk, trunk)
        shapes = (inputs, trunk), blocks, (trunk, head)
        return Matrices(*(np.zeros(shape, np.float32) for shape in shapes))

    def layers(self, matrices: Matrices) -> list[tuple[Basis, Basis, Array]]:
        """The inputs, outputs and matrix of the stem, each block's layers, and the head."""
        inputs, trunk, head = self.wiring[:3]
        blocks = [(trunk, trunk, matrix) for block in matrices.blocks for matrix in block]
        return [(inputs, trunk, matrices.stem), *blocks, (trunk, head, matrices.head)]

    def matrices(self, linears: list[Linear]) -> Matrices:
        matrices = self.zeros()
        for linear, layer in zip(linears, self.layers(matrices), strict=True):
            to_matrix(linear.weight, linear.bias, *layer)
        # The unit that is always 1 is handed on, except by a layer that adds to the trunk.
        one = self.wiring.trunk.rows[-1]
        matrices.stem[self.wiring.inputs.rows[-1], one] = matrices.blocks[:, :-1, one, one] = 1
        return matrices

    def tape(self, groups: int, keeps_blocks: bool = True) -> Tape:
        """If no gradient is wanted, all blocks can share their room, which then stays in cache."""
        inputs, trunk, head = (basis.size for basis in self.wiring[:3])
        trunks, branches = (self._blocks + 1, self._blocks) if keeps_blocks else (1, 1)

        def values(rows: int, *count: int) -> Array:
            return aligned(np.zeros((*count, groups, rows, PACK)))

        blocks = values(trunk, trunks), values(trunk, branches, 3)
        return Tape(values(inputs), *blocks, values(trunk), values(head))

    @property
    def products(self) -> int:
        """The multiplications that the layers need for one position."""
        return sum(
            int(np.diff(inputs.spans).ravel() @ np.diff(outputs.spans).ravel())
            for inputs, outputs, _ in self.layers(self.zeros())
        )
