"""The little language in which kernels are written: Python that writes code as it runs.

A Python `for` or `if` runs while the code is written, so it unrolls or chooses code.
`Machine.loop` and `Machine.when` run in the kernel.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar


def _operator(instruction: str, is_reflected: bool = False) -> Callable[[Any, Any], Any]:
    def apply(self: Any, other: Any) -> Any:
        operands = (other, self) if is_reflected else (self, other)
        if isinstance(self, Vector):
            return self.machine.vector(instruction, *operands)
        return self.machine.integer(instruction, *operands)

    return apply


@dataclass(frozen=True)
class Integer:
    """An integer in generated code: a count, a boolean or an address."""

    machine: "Machine"
    handle: Any
    offset: int = 0  # a constant that is not yet added, since a load or a store can add it for free

    def __add__(self, other: "Integer | int") -> "Integer":
        if isinstance(other, int):
            return Integer(self.machine, self.handle, self.offset + other)
        return self.machine.integer("add", self, other)

    __sub__, __mul__, __or__ = _operator("sub"), _operator("mul"), _operator("or")
    __lt__, __ge__, equals = _operator("lt"), _operator("ge"), _operator("eq")


@dataclass(frozen=True)
class Vector:
    """A float for each of `Machine.width` lanes, or the mask that a comparison gives."""

    machine: "Machine"
    handle: Any

    __add__ = __radd__ = _operator("add")
    __mul__ = __rmul__ = _operator("mul")
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", True)
    __lt__, __gt__, equals = _operator("lt"), _operator("lt", True), _operator("eq")


Held = TypeVar("Held", Integer, Vector)


@dataclass(frozen=True)
class Variable(Generic[Held]):
    get: Callable[[], Held]
    set: Callable[[Held], None]


class Machine(ABC):
    width: int  # the lanes of a vector. A row has two vectors.
    tile: int  # how many rows of sums fit in the registers
    can_prefetch = False

    @abstractmethod
    def integer(self, instruction: str, *operands: Integer | int) -> Integer:
        """Emit add, sub, mul, or, lt, ge, eq, select, load, or load_truncated (of a float)."""

    @abstractmethod
    def vector(self, instruction: str, *operands: Vector | float) -> Vector:
        """Emit add, sub, mul, div, lt, eq, select, max, madd (a * b + c), floor or sqrt.

        There are also copy, exp2 (of a whole number) and logb (the binary exponent).
        A machine with bfloat16 has pair, which rounds two vectors into one of pairs, its inverses
        low and high, and dot (the sum of the products within two such pairs, plus a third vector).
        """

    @abstractmethod
    def load(self, address: Integer) -> Vector: ...

    @abstractmethod
    def store(self, address: Integer, vector: Vector) -> None: ...

    def prefetch(self, address: Integer) -> None:
        """Start to bring a line into the cache, if the machine `can_prefetch`."""
        raise NotImplementedError

    @abstractmethod
    def broadcast(self, address: Integer) -> Vector:
        """Load one float into every lane."""

    @abstractmethod
    def load_quads(self, addresses: Sequence[Integer]) -> Vector:
        """Load each group of four lanes from its own address."""

    @abstractmethod
    def store_quads(self, addresses: Sequence[Integer], vector: Vector, adds: bool) -> None:
        """Store each group of four lanes at its own address, or add it to what is there."""

    @abstractmethod
    def shuffle(self, a: Vector, b: Vector, picks: Sequence[int]) -> Vector:
        """Within each group of four lanes, pick from those of `a` (0 to 3) and `b` (4 to 7)."""

    @abstractmethod
    def variable(self, first: Held) -> Variable[Held]: ...

    @abstractmethod
    def when(self, condition: Integer) -> AbstractContextManager[None]: ...

    @abstractmethod
    def loop(self, condition: Callable[[], Integer]) -> AbstractContextManager[None]: ...

    @abstractmethod
    def function(self, name: str, parameters: int) -> AbstractContextManager[list[Integer]]:
        """Define a function that returns nothing."""

    @abstractmethod
    def call(self, name: str, *arguments: Integer | int) -> None: ...

    @contextmanager
    def range(
        self, start: Integer | int, stop: Integer | int, step: Integer | int = 1
    ) -> Iterator[Integer]:
        index = self.variable(self.integer("add", start, 0))
        with self.loop(lambda: index.get() < stop):
            yield index.get()
            index.set(index.get() + step)
