"""The machine that writes WebAssembly's text format, with SIMD."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from uttt_zero.compiler.back.machine import Held, Integer, Machine, Variable, Vector

Operand = Integer | Vector | int | float
_INTEGER_NAMES = {"lt": "i32.lt_u", "ge": "i32.ge_u", "select": "select"}


class WasmMachine(Machine):
    """A WebAssembly emitter. Each result gets a local, and the engine allocates the registers."""

    width, tile = 4, 5

    def __init__(self) -> None:
        self.text = ""

    def emit(self, kind: str, instruction: str, *operands: Operand) -> str:
        """Write any instruction with a result of this type, and return its local."""
        self._locals.append(f"(local $v{len(self._locals)} {kind})")
        self.do(f"{instruction} local.set $v{len(self._locals) - 1}", *operands)
        return f"$v{len(self._locals) - 1}"

    def do(self, instruction: str, *operands: Operand) -> None:
        self._lines.append(" ".join([*map(_pushed, operands), instruction]))

    def integer(self, instruction: str, *operands: Integer | int) -> Integer:
        if instruction == "load":
            return Integer(self, self.emit("i32", *_at("i32.load", operands[0])))
        if instruction == "load_truncated":
            load, address = _at("f32.load", operands[0])
            return Integer(self, self.emit("i32", f"{load} i32.trunc_sat_f32_s", address))
        if instruction == "select":
            operands = *operands[1:], operands[0]
        name = _INTEGER_NAMES.get(instruction, f"i32.{instruction}")
        return Integer(self, self.emit("i32", name, *operands))

    def vector(self, instruction: str, *operands: Vector | float) -> Vector:
        x = [one if isinstance(one, Vector) else float(one) for one in operands]
        if instruction == "select":
            x = [*x[1:], x[0]]
        if instruction == "madd":  # relaxed SIMD could fuse it, but its answers vary with the CPU
            return self.vector("mul", *x[:2]) + x[2]
        name = {
            "copy": "",
            "select": "v128.bitselect",
            "max": "f32x4.pmax",
            "exp2": f"{_pushed(2.0**23 + 127)} f32x4.add i32.const 23 i32x4.shl",
            "logb": f"i32.const 23 i32x4.shr_u f32x4.convert_i32x4_s {_pushed(127.0)} f32x4.sub",
        }.get(instruction, f"f32x4.{instruction}")
        return Vector(self, self.emit("v128", name, *x))

    def load(self, address: Integer) -> Vector:
        return Vector(self, self.emit("v128", *_at("v128.load", address)))

    def store(self, address: Integer, vector: Vector) -> None:
        self.do(*_at("v128.store", address), vector)

    def broadcast(self, address: Integer) -> Vector:
        return Vector(self, self.emit("v128", *_at("v128.load32_splat", address)))

    def load_quads(self, addresses: Sequence[Integer]) -> Vector:
        return self.load(*addresses)

    def store_quads(self, addresses: Sequence[Integer], vector: Vector, adds: bool) -> None:
        self.store(addresses[0], vector + self.load(addresses[0]) if adds else vector)

    def shuffle(self, a: Vector, b: Vector, picks: Sequence[int]) -> Vector:
        lanes = " ".join(str(4 * pick + byte) for pick in picks for byte in range(4))
        return Vector(self, self.emit("v128", f"i8x16.shuffle {lanes}", a, b))

    def variable(self, first: Held) -> Variable[Held]:
        kind = "v128" if isinstance(first, Vector) else "i32"
        local = self.emit(kind, "", first)
        return Variable[Held](
            lambda: type(first)(self, self.emit(kind, f"local.get {local}")),
            lambda value: self.do(f"local.set {local}", value),
        )

    @contextmanager
    def when(self, condition: Integer) -> Iterator[None]:
        self.do("if", condition)
        yield
        self.do("end")

    @contextmanager
    def loop(self, condition: Callable[[], Integer]) -> Iterator[None]:
        with self.when(condition()):
            self.do("loop")
            yield
            self.do("br_if 0 end", condition())

    @contextmanager
    def function(self, name: str, parameters: int) -> Iterator[list[Integer]]:
        self._locals, self._lines = list[str](), list[str]()
        yield [Integer(self, str(i)) for i in range(parameters)]
        heading = f"(func ${name} (param {'i32 ' * parameters})"
        self.text += "\n".join([heading, *self._locals, *self._lines, ")\n"])

    def call(self, name: str, *arguments: Integer | int) -> None:
        self.do(f"call ${name}", *arguments)


def _pushed(operand: Operand) -> str:
    if isinstance(operand, int):
        return f"i32.const {int(operand)}"
    if isinstance(operand, float):
        return f"f32.const {operand} f32x4.splat"
    offset = getattr(operand, "offset", 0)
    return f"local.get {operand.handle}" + f" i32.const {offset} i32.add" * bool(offset)


def _at(instruction: str, address: Integer | int) -> tuple[str, Integer | int]:
    """Return a load or a store with its address's offset in it, and the rest of the address."""
    if isinstance(address, int):
        return instruction, address
    return f"{instruction} offset={address.offset}", Integer(address.machine, address.handle)
