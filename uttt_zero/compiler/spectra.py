"""Take the matrices of symmetric layers to the Fourier basis and back.

A symmetric matrix has one number for each orbit of weights, and its blocks have as many. Each of
those depends on a few orbits, so the change of basis is a sparse matrix.
"""

from collections.abc import Callable

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.kernels.intrinsics import get, put
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.compiler.basis import Basis, basis_of
from uttt_zero.compiler.layouts import MOST_ASYMMETRY, crossed
from uttt_zero.game.constants import SYMMETRIES

_HADAMARD = np.array([[1, 1], [1, -1]]) * np.sqrt(0.5)
_spectra: dict[tuple[bytes, bytes], "Spectrum"] = {}


class Spectrum:
    """The change of basis for matrices [output, input] with these layouts.

    A matrix is given as `numbers[places]`, and its blocks are packed in `size` floats.
    """

    def __init__(self, inputs: Array, outputs: Array) -> None:
        self.inputs, self.outputs = basis_of(inputs), basis_of(outputs)
        self.blocks, self.size = list[Array](), 0  # each block's places among the packed floats
        packed = np.full((outputs.shape[1], inputs.shape[1]), -1, np.int32)
        for rows, columns in zip(self.outputs.blocks, self.inputs.blocks, strict=True):
            shape = rows.shape[1], columns.shape[1]
            self.blocks.append(self.size + np.arange(shape[0] * shape[1]).reshape(shape))
            packed[rows[:, :, None], columns[:, None]] = self.blocks[-1]  # twins share a block
            self.size += self.blocks[-1].size
        firsts, orbits = np.unique(crossed(outputs, inputs).min(0), return_inverse=True)
        self._orbits, self._in_order = (
            orbits.astype(np.int32),
            np.arange(packed.size, dtype=np.int32),
        )
        self._orbit_shares = 1 / np.bincount(orbits).astype(np.float32)
        self._twin_shares = 1 / np.bincount(packed[packed >= 0]).astype(np.float32)
        # An orbit's first weight is a sum of factors times packed floats.
        row, column = np.divmod(firsts, inputs.shape[1])
        (rows, down), (columns, across) = _parts(self.outputs, row), _parts(self.inputs, column)
        sources, factors = packed[rows[:, None], columns], down[:, None] * across
        is_term = (sources >= 0) & (factors != 0)
        self._terms = is_term.nonzero()[2].astype(np.int32), sources[is_term], factors[is_term]

    def load(self, numbers: Array, places: Array, packed: Array) -> bool:
        """Write the blocks of the nearest symmetric matrix. Return whether that is this one."""
        means = self._pack(numbers, places, packed) * self._orbit_shares
        return _asymmetry(numbers, places, self._orbits, means) <= MOST_ASYMMETRY

    def add_gradient(self, numbers: Array, places: Array, packed: Array) -> None:
        """Add the blocks' gradient to that of the matrix, and average each orbit."""
        means = self._orbit_sums(numbers, places) * self._orbit_shares
        self._unpack(packed * self._twin_shares, means, numbers, places)

    def by_blocks(self, function: Callable[[Array], Array], matrices: Array) -> None:
        """Apply a function of singular values to symmetric [n, output, input], in place."""
        flat = matrices.reshape(len(matrices), -1)
        packed = np.empty((len(flat), self.size), np.float32)
        for matrix, own in zip(flat, packed, strict=True):
            self._pack(matrix, self._in_order, own)
        for places in (block for block in self.blocks if block.size):
            blocks = packed[:, places[0, 0] : places[-1, -1] + 1].reshape(-1, *places.shape)
            blocks[:] = function(blocks)
        for matrix, own in zip(flat, packed, strict=True):
            self._unpack(own, np.zeros(self.size, np.float32), matrix, self._in_order)

    def _orbit_sums(self, numbers: Array, places: Array) -> Array:
        _add_to_orbits(numbers, places, self._orbits, sums := np.zeros(self.size, np.float32))
        return sums

    def _pack(self, numbers: Array, places: Array, packed: Array) -> Array:
        """Write the blocks, and return the sum of each orbit."""
        (orbits, sources, factors), sums = self._terms, self._orbit_sums(numbers, places)
        packed.fill(0)
        _add_terms(sources, orbits, factors, sums, packed)
        packed *= self._twin_shares
        return sums

    def _unpack(self, packed: Array, means: Array, numbers: Array, places: Array) -> None:
        """Write the matrix of these blocks, with `means` added to its orbits."""
        _add_terms(*self._terms, packed, means)
        _fill_orbits(numbers, places, self._orbits, means)


def _parts(basis: Basis, units: Array) -> tuple[Array, Array]:
    """Return the parts of the spectrum that these units go into, and by what factors: [8, unit]."""
    transform = np.eye(sum(block.size for block in basis.blocks), dtype=np.float32)
    for groups, matrix in ((basis.fours, np.kron(_HADAMARD, _HADAMARD)), (basis.pairs, _HADAMARD)):
        transform[groups] = matrix @ transform[groups]
    transform[np.abs(transform) < 1e-6] = 0
    parts = np.argsort(transform == 0, axis=0, kind="stable")[:SYMMETRIES, units]
    return parts, transform[parts, units]


def spectrum_of(inputs: Array, outputs: Array) -> Spectrum:
    """Return the cached `Spectrum` for these layouts."""
    if (key := (inputs.tobytes(), outputs.tobytes())) not in _spectra:
        _spectra[key] = Spectrum(inputs, outputs)
    return _spectra[key]


@kernel
def _add_terms(
    targets: Array, sources: Array, factors: Array, source: Array, target: Array
) -> None:
    for i in range(len(factors)):
        term = get(factors, i) * get(source, get(sources, i))
        put(target, get(targets, i), get(target, get(targets, i)) + term)


@kernel
def _add_to_orbits(numbers: Array, places: Array, orbits: Array, sums: Array) -> None:
    for i in range(len(orbits)):
        put(sums, get(orbits, i), get(sums, get(orbits, i)) + get(numbers, get(places, i)))


@kernel
def _fill_orbits(numbers: Array, places: Array, orbits: Array, means: Array) -> None:
    for i in range(len(orbits)):
        put(numbers, get(places, i), get(means, get(orbits, i)))


@kernel
def _asymmetry(numbers: Array, places: Array, orbits: Array, means: Array) -> float:
    """Return the share of a matrix's norm that lies in differences within its orbits."""
    whole, apart = 1e-30, 0.0
    for i in range(len(orbits)):
        weight = get(numbers, get(places, i))
        difference = weight - get(means, get(orbits, i))
        whole, apart = whole + weight * weight, apart + difference * difference
    return np.sqrt(apart / whole)
