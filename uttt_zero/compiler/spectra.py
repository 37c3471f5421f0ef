"""Take the matrices of symmetric layers to the Fourier basis, and their gradients back."""

from collections.abc import Callable

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.kernels.intrinsics import get, put
from uttt_zero.base.kernels.jit import inline, kernel
from uttt_zero.compiler.basis import Basis, basis_of
from uttt_zero.compiler.layouts import MOST_ASYMMETRY

_ROOT_HALF = np.float32(np.sqrt(0.5))
_spectra: dict[tuple[bytes, bytes], "Spectrum"] = {}


class Spectrum:
    """The orthonormal change of basis for matrices [output, input] with these layouts."""

    def __init__(self, inputs: Array, outputs: Array) -> None:
        self.inputs, self.outputs = basis_of(inputs), basis_of(outputs)
        self._butterflies = down, across = _butterflies(self.outputs), _butterflies(self.inputs)
        self._reversed = down[::-1].copy(), across[::-1].copy()
        # Flat places in a transformed matrix, each as [1 or 2 equal blocks, output, input].
        self.blocks = [
            rows[:, :, None] * inputs.shape[1] + columns[:, None]
            for rows, columns in zip(self.outputs.blocks, self.inputs.blocks, strict=True)
        ]
        # For each of those places, the same one of its twin block, or itself. Elsewhere it is -1.
        self._twins = np.full(inputs.shape[1] * outputs.shape[1], -1, np.int32)
        for places in self.blocks:
            self._twins[places] = places[::-1]

    def load(self, numbers: Array, places: Array, matrix: Array) -> bool:
        """Put `numbers[places]`, transformed, into `matrix`. Return whether it is symmetric."""
        return _load(numbers, places, matrix, *self._butterflies, self._twins) <= MOST_ASYMMETRY

    def add_gradient(self, numbers: Array, places: Array, matrix: Array) -> None:
        """Transform the gradient `matrix` back, overwriting it, and add it to `numbers[places]`."""
        _add_gradient(numbers, places, matrix, *self._reversed)

    def by_blocks(self, function: Callable[[Array], Array], matrices: Array) -> None:
        """Apply a function of singular values to symmetric [n, output, input], in place."""
        for matrix in matrices:
            _transform(*self._butterflies, matrix)
        flat = matrices.reshape(len(matrices), -1)
        blocks = [(places, function(flat[:, places[0]])) for places in self.blocks]
        flat.fill(0)
        for places, block in blocks:
            flat[:, places] = block[:, None]
        for matrix in matrices:
            _transform(*self._reversed, matrix)


def _butterflies(basis: Basis) -> Array:
    """Return the pairs of units whose sums and differences, taken in turn, change the basis."""
    within_fours = [basis.fours[:, pair] for pair in ([0, 1], [2, 3], [0, 2], [1, 3])]
    return np.vstack([*within_fours, basis.pairs]).astype(np.int32, order="C")


def spectrum_of(inputs: Array, outputs: Array) -> Spectrum:
    """Return the cached `Spectrum` for these layouts."""
    if (key := (inputs.tobytes(), outputs.tobytes())) not in _spectra:
        _spectra[key] = Spectrum(inputs, outputs)
    return _spectra[key]


@kernel
def _load(
    numbers: Array, places: Array, matrix: Array, down: Array, across: Array, twins: Array
) -> float:
    """Fill `matrix` with the transformed weights, average its twin blocks, and return the error.

    The error is the share of the norm that lies outside the blocks, or in differences of twins.
    """
    for i in range(matrix.size):
        put(matrix, i, get(numbers, get(places, i)))
    _transform(down, across, matrix)
    whole, outside = 1e-30, 0.0
    for i in range(matrix.size):
        value, twin = get(matrix, i), get(twins, i)
        whole += value * value
        if twin < 0:
            outside += value * value
        elif twin > i:
            mean = (value + get(matrix, twin)) * np.float32(0.5)
            outside += 2 * (value - mean) ** 2
            put(matrix, i, mean)
            put(matrix, twin, mean)
    return np.sqrt(outside / whole)


@kernel
def _add_gradient(numbers: Array, places: Array, matrix: Array, down: Array, across: Array) -> None:
    _transform(down, across, matrix)
    for i in range(matrix.size):
        put(numbers, get(places, i), get(numbers, get(places, i)) + get(matrix, i))


@kernel
def _transform(down: Array, across: Array, matrix: Array) -> None:
    for i in range(len(down)):
        first, second = matrix[down[i, 0]], matrix[down[i, 1]]
        for column in range(len(first)):
            _butterfly(first, column, second, column)
    for row in matrix:
        for i in range(len(across)):
            _butterfly(row, get(across, 2 * i), row, get(across, 2 * i + 1))


@inline
def _butterfly(first: Array, i: int, second: Array, j: int) -> None:
    a, b = get(first, i) * _ROOT_HALF, get(second, j) * _ROOT_HALF
    put(first, i, a + b)
    put(second, j, a - b)
