"""The interpreter, and a kernel for each kind of operation. `assembler` describes what they read.

Positions lie in the SIMD lanes, so a kernel works on whole rows as if they were scalars. Only the
look-ups and their reverses have to transpose.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import product

from uttt_zero.compiler.assembler import CACHE_LINE, QUAD, WORD, Header
from uttt_zero.compiler.back.functions import FUNCTIONS, arity_of
from uttt_zero.compiler.back.machine import Integer, Machine, Vector
from uttt_zero.compiler.graph import FIRST_INPUT, ONE, Kind

_HEADER_BYTES = WORD * len(Header._fields)
_LINE_BYTES = WORD * CACHE_LINE
_VECTORS = 2  # SIMD vectors in a row of working memory
_LEAST_BUSY_TILE = 4  # with fewer rows of sums, each product waits for the one before


class Instruction:
    """One instruction as a kernel sees it, with the memory that it works on."""

    def __init__(self, m: Machine, parameters: list[Integer]) -> None:
        address, self.rows, self.weights, self.inputs, self.outputs = parameters
        self.m, self.header, self._operands = m, _header_at(m, address), address + _HEADER_BYTES
        self.vector_bytes = WORD * m.width
        self.row_bytes = _VECTORS * self.vector_bytes
        self.parts = range(0, self.row_bytes, self.vector_bytes)
        # The kernels' own rows: one for each lane, and then those for pairs of bfloat16.
        self.turned = self.rows + FIRST_INPUT * self.row_bytes
        self.pairs = self.turned + _VECTORS * m.width * self.row_bytes

    @contextmanager
    def items(self, arity: int = 0) -> Iterator[tuple[Integer, Integer]]:
        """Loop over the items, with the addresses of their operands and of their results."""
        m, header = self.m, self.header
        size = WORD * arity or header.arity * WORD
        operands, results = m.variable(self._operands), m.variable(self.rows + header.results)
        with m.range(0, header.items):
            yield operands.get(), results.get()
            operands.set(operands.get() + size)
            results.set(results.get() + header.width * self.row_bytes)

    def row_of(self, operand: Integer) -> Integer:
        return self.rows + self.m.integer("load", operand)

    def read(self, operand: Integer) -> list[Vector]:
        row = self.row_of(operand)
        return [self.m.load(row + part) for part in self.parts]

    def write(self, results: Integer, rows: list[list[Vector]]) -> None:
        for i, vector in enumerate(vector for row in rows for vector in row):
            self.m.store(results + i * self.vector_bytes, vector)


def linear(is_padded: bool, one: Instruction) -> None:
    """Multiply by a matrix [input, output], for a tile of outputs at a time."""
    m, header = one.m, one.header
    with one.items() as (operands, results):
        for first, tile in _tiles(m, header.width):
            sums = _Sums(m, tile, _VECTORS)
            weights = m.variable(one.weights + header.matrix + first * WORD)
            with m.range(operands, operands + header.arity * WORD, WORD) as operand:
                at = weights.get()
                with m.when(m.integer("load", operand) >= 1) if is_padded else nullcontext():
                    sums.add(one.read(operand), [at + i * WORD for i in range(tile)])
                weights.set(at + header.stride)
            one.write(results + first * one.row_bytes, sums.get())


def rounded_linear(one: Instruction) -> None:
    """Multiply as `linear` does, but for a pair of inputs at a time."""
    m, header = one.m, one.header
    with one.items() as (operands, results):
        end = m.variable(one.pairs)
        with m.range(operands, operands + header.arity * WORD, 2 * WORD) as operand:
            both = zip(one.read(operand), one.read(operand + WORD), strict=True)
            one.write(end.get(), [[m.vector("pair", a, b) for a, b in both]])
            end.set(end.get() + one.row_bytes)
        for first, tile in _tiles(m, header.width):
            sums = _Sums(m, tile, _VECTORS, "dot")
            weights = m.variable(one.weights + header.matrix + first * WORD)
            with m.range(one.pairs, end.get(), one.row_bytes) as row:
                at, pairs = weights.get(), [m.load(row + part) for part in one.parts]
                sums.add(pairs, [at + i * WORD for i in range(tile)])
                weights.set(at + header.stride)
            one.write(results + first * one.row_bytes, sums.get())


def outer(is_rounded: bool, one: Instruction) -> None:
    """Add to a matrix's gradient. With the outputs in the lanes, this is like `linear`.

    If it `is_rounded`, the two vectors of each row first become one of pairs.
    """
    m, header, size = one.m, one.header, one.vector_bytes if is_rounded else one.row_bytes
    inputs, by_lane = (
        header.arity - header.width,
        range(0, size // WORD * one.row_bytes, one.row_bytes),
    )

    def read(operand: Integer) -> list[Vector]:
        return [m.vector("pair", *one.read(operand))] if is_rounded else one.read(operand)

    with one.items() as (operands, _):

        def row_of(number: Integer) -> Integer:
            return one.pairs + number * size if is_rounded else one.row_of(operands + number * WORD)

        if is_rounded:
            with m.range(0, inputs) as number:
                one.write(row_of(number), [read(operands + number * WORD)])
        done = m.variable(m.integer("add", 0, 0))
        for vectors in (2, 1):
            with m.loop(lambda: header.width - done.get() >= vectors * m.width):  # noqa: B023
                gradients = operands + (inputs + done.get()) * WORD
                for column in range(0, vectors * one.vector_bytes, QUAD * WORD):
                    quad = [read(gradients + column + i * WORD) for i in range(QUAD)]
                    _from_lanes(m, quad, [one.turned + at + column for at in by_lane], False)
                for first, tile in _tiles(m, inputs):
                    sums = _Sums(m, tile, vectors, "dot" if is_rounded else "madd")
                    rows = [row_of(first + i) for i in range(tile)]
                    with m.range(0, size, WORD) as lane:
                        own = one.turned + lane * (one.row_bytes // WORD)
                        factors = [m.load(own + part) for part in one.parts[:vectors]]
                        sums.add(factors, [row + lane for row in rows])
                    at = one.outputs + header.matrix + first * header.stride + done.get() * WORD
                    for row in sums.get():
                        for part, vector in zip(one.parts, row, strict=False):
                            m.store(at + part, m.load(at + part) + vector)
                        at += header.stride
                done.set(done.get() + vectors * m.width)


def dot(one: Instruction) -> None:
    m, arity = one.m, one.header.arity

    def added(sums: list[Vector], pair: Integer) -> list[Vector]:
        factors = zip(one.read(pair), one.read(pair + WORD), sums, strict=True)
        return [m.vector("madd", *three) for three in factors]

    def multiplied(pair: Integer) -> list[Vector]:
        return [a * b for a, b in zip(one.read(pair), one.read(pair + WORD), strict=True)]

    # The commonest lengths get loops of their own.
    with m.when(arity.equals(2)), one.items(2) as (operands, results):
        one.write(results, [multiplied(operands)])
    with m.when(arity.equals(4)), one.items(4) as (operands, results):
        one.write(results, [added(multiplied(operands), operands + 2 * WORD)])
    with m.when(arity >= 6), one.items() as (operands, results):
        sums = [m.variable(vector) for vector in multiplied(operands)]
        with m.range(operands + 2 * WORD, operands + arity * WORD, 2 * WORD) as pair:
            for total, vector in zip(sums, added([s.get() for s in sums], pair), strict=True):
                total.set(vector)
        one.write(results, [[total.get() for total in sums]])


def hadamard(one: Instruction) -> None:
    def transformed(x: list[Vector]) -> list[Vector]:
        if len(x) == 1:
            return x
        halves = list(
            zip(transformed(x[: len(x) // 2]), transformed(x[len(x) // 2 :]), strict=True)
        )
        return [a + b for a, b in halves] + [a - b for a, b in halves]

    for size in (2, 4):
        with one.m.when(one.header.arity.equals(size)), one.items(size) as (operands, results):
            rows = [one.read(operands + i * WORD) for i in range(size)]
            parts = [
                transformed([x * size**-0.5 for x in part]) for part in zip(*rows, strict=True)
            ]
            one.write(results, [list(row) for row in zip(*parts, strict=True)])


def function(kind: Kind, one: Instruction) -> None:
    with one.items(arity_of(kind)) as (operands, results):
        rows = [one.read(operands + i * WORD) for i in range(arity_of(kind))]
        one.write(results, [[FUNCTIONS[kind](one.m, *part) for part in zip(*rows, strict=True)]])


def lookup(kind: Kind, one: Instruction) -> None:
    """Load a matrix row into the lanes for each position, or for a READ its inputs."""
    m, is_read = one.m, kind == Kind.READ
    parts_of_word = ("low", "high") if kind == Kind.ROUNDED_LOOKUP else ("copy",)
    if not is_read:
        _prefetch_rows(one, one.weights, WORD // len(parts_of_word))
    with one.items() as (operands, results):
        for part in one.parts:
            memory = one.inputs if is_read else one.weights
            sources = _rows_named(one, memory, None if is_read else operands, part)
            with m.range(0, one.header.width, QUAD * len(parts_of_word)) as first:
                column, target = (
                    first * (WORD // len(parts_of_word)),
                    results + first * one.row_bytes,
                )
                quads = [
                    m.load_quads([at + column for at in sources[i::QUAD]]) for i in range(QUAD)
                ]
                for i, (words, name) in enumerate(product(_transposed(m, quads), parts_of_word)):
                    m.store(target + part + i * one.row_bytes, m.vector(name, words))


def scatter(is_write: bool, one: Instruction) -> None:
    """Add to the gradient of the rows that `lookup` read, or write the outputs if `is_write`."""
    if not is_write:
        _prefetch_rows(one, one.outputs, WORD)
    with one.items() as (operands, _):
        index, sources = (None, operands) if is_write else (operands, operands + WORD)
        targets = [at for part in one.parts for at in _rows_named(one, one.outputs, index, part)]
        with one.m.range(0, one.header.width * WORD, QUAD * WORD) as column:
            quad = [one.read(sources + column + i * WORD) for i in range(QUAD)]
            _from_lanes(one.m, quad, [at + column for at in targets], not is_write)


KERNELS: dict[Kind, Callable[[Instruction], None]] = {
    Kind.LINEAR: partial(linear, False),
    Kind.PADDED_LINEAR: partial(linear, True),
    Kind.ROUNDED_LINEAR: rounded_linear,
    Kind.OUTER: partial(outer, False),
    Kind.ROUNDED_OUTER: partial(outer, True),
    Kind.DOT: dot,
    Kind.HADAMARD: hadamard,
    **{kind: partial(function, kind) for kind in FUNCTIONS},
    **{kind: partial(lookup, kind) for kind in (Kind.READ, Kind.LOOKUP, Kind.ROUNDED_LOOKUP)},
    **{kind: partial(scatter, kind == Kind.WRITE) for kind in (Kind.WRITE, Kind.SCATTER)},
}


def write_interpreter(m: Machine, kinds: Collection[Kind]) -> None:
    """Define `run(code, rows, weights, inputs, outputs, positions)`, which takes whole groups."""
    for kind in kinds:
        with m.function(kind.name, 5) as parameters:
            KERNELS[kind](Instruction(m, parameters))
    lanes = _VECTORS * m.width
    with m.function("run", 6) as (code, rows, weights, inputs, outputs, positions):
        for vector in range(FIRST_INPUT * _VECTORS):
            m.store(rows + vector * WORD * m.width, m.vector("copy", vector // _VECTORS == ONE))
        with m.range(0, positions, lanes) as first:
            own_inputs = inputs + first * m.integer("load", code)
            own_outputs = outputs + first * m.integer("load", code + WORD)
            at = m.variable(code + 2 * WORD)
            with m.loop(lambda: m.integer("load", at.get()) < Kind.END):
                header = _header_at(m, at.get())
                for kind in kinds:
                    with m.when(header.kind.equals(kind)):
                        m.call(kind.name, at.get(), rows, weights, own_inputs, own_outputs)
                at.set(at.get() + header.items * header.arity * WORD + _HEADER_BYTES)


class _Sums:
    """A tile of running sums, which stay in registers."""

    def __init__(self, m: Machine, rows: int, vectors: int, product: str = "madd") -> None:
        zero, self._product = m.vector("copy", 0.0), product
        self._m, self._sums = m, [[m.variable(zero) for _ in range(vectors)] for _ in range(rows)]

    def add(self, vectors: list[Vector], scales: list[Integer]) -> None:
        """Add `vectors` to each row, times the float at that row's address in `scales`."""
        for row, address in zip(self._sums, scales, strict=True):
            scale = self._m.broadcast(address)
            for total, vector in zip(row, vectors, strict=True):
                total.set(self._m.vector(self._product, vector, scale, total.get()))

    def get(self) -> list[list[Vector]]:
        return [[total.get() for total in row] for row in self._sums]


def _tiles(m: Machine, count: Integer) -> Iterator[tuple[Integer, int]]:
    """Write a loop for each size of tile, so that they cover `count` and few are small."""
    first = m.variable(m.integer("add", 0, 0))
    for tile in range(m.tile, 0, -1):
        least = tile + _LEAST_BUSY_TILE * (tile > _LEAST_BUSY_TILE)

        def fits(tile: int = tile, least: int = least) -> Integer:
            return (left := count - first.get()).equals(tile) | (left >= least)

        with m.loop(fits):
            yield first.get(), tile
            first.set(first.get() + tile)


def _header_at(m: Machine, address: Integer) -> Header[Integer]:
    return Header(*(m.integer("load", address + at) for at in range(0, _HEADER_BYTES, WORD)))


def _rows_named(
    one: Instruction, memory: Integer, index: Integer | None, part: int
) -> list[Integer]:
    """Return the address of each lane's row of a matrix. Without an index, it is the lane's own."""
    m, header = one.m, one.header
    start, lanes = memory + header.matrix, range(part // WORD, part // WORD + m.width)
    if index is None:
        return [start + header.stride * lane for lane in lanes]
    indices = one.row_of(index)
    rows = [m.integer("load_truncated", indices + lane * WORD) for lane in lanes]
    # The comparison is unsigned, so no index at all can lead outside the matrix.
    rows = [m.integer("select", row < header.last_row, row, header.last_row) for row in rows]
    return [start + row * header.stride for row in rows]


def _prefetch_rows(one: Instruction, memory: Integer, column_bytes: int) -> None:
    """Ask for the rows of all the items at once, as a table is too large for the nearer caches."""
    m, header = one.m, one.header
    if not m.can_prefetch:
        return
    with one.items() as (operands, _):
        for part in one.parts:
            rows = _rows_named(one, memory, operands, part)
            with m.range(
                0, header.width * column_bytes + (_LINE_BYTES - WORD * QUAD), _LINE_BYTES
            ) as line:
                for row in rows:
                    m.prefetch(row + line)


def _from_lanes(m: Machine, rows: list[list[Vector]], targets: list[Integer], adds: bool) -> None:
    """Store four rows in each position's own memory."""
    for part in range(len(rows[0])):
        own = targets[part * m.width : (part + 1) * m.width]
        for i, vector in enumerate(_transposed(m, [row[part] for row in rows])):
            m.store_quads(own[i::QUAD], vector, adds)


def _transposed(m: Machine, rows: list[Vector]) -> list[Vector]:
    """Transpose each 4 x 4 square of four vectors."""
    pairs = [
        [m.shuffle(a, b, picks) for a, b in (rows[:2], rows[2:])]
        for picks in ((0, 4, 1, 5), (2, 6, 3, 7))
    ]
    return [m.shuffle(a, b, picks) for a, b in pairs for picks in ((0, 1, 4, 5), (2, 3, 6, 7))]
