"""The machine that emits LLVM IR, which Numba compiles for this CPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from uttt_zero.base.kernels.intrinsics import call_llvm, write_prefetch
from uttt_zero.compiler.back.machine import Held, Integer, Machine, Variable, Vector

_INTEGER, _WORD, _FLOAT = ir.IntType(64), ir.IntType(32), ir.FloatType()
_QUAD, _HALVES = ir.VectorType(_FLOAT, 4), ir.VectorType(ir.IntType(16), 32)
_COMPARISONS = {"lt": "<", "ge": ">=", "eq": "=="}


class LlvmMachine(Machine):
    can_prefetch = True

    def __init__(self, module: ir.Module, width: int) -> None:
        self.width, self._module, self.functions = width, module, dict[str, ir.Function]()
        self.tile = 8 if width == 16 else 6
        self._floats, self._words = ir.VectorType(_FLOAT, width), ir.VectorType(_WORD, width)

    def integer(self, instruction: str, *operands: Integer | int) -> Integer:
        b, x = self._builder, [self._plain(operand) for operand in operands]
        if instruction in _COMPARISONS:
            result = b.icmp_unsigned(_COMPARISONS[instruction], *x)
        elif instruction == "load":
            result = b.zext(self._load(operands[0], _WORD), _INTEGER)
        elif instruction == "load_truncated":  # a plain cast of a NaN would be undefined
            shifted = b.fadd(self._load(operands[0], _FLOAT), _FLOAT(2**23))
            result = b.zext(b.sub(b.bitcast(shifted, _WORD), _WORD(150 << 23)), _INTEGER)
        else:
            result = getattr(b, "or_" if instruction == "or" else instruction)(*x)
        return Integer(self, result)

    def vector(self, instruction: str, *operands: Vector | float) -> Vector:
        b, floats, words = self._builder, self._floats, self._words
        x = [one.handle if isinstance(one, Vector) else floats(float(one)) for one in operands]
        match instruction:
            case "copy":
                result = x[0]
            case "lt" | "eq":
                result = b.fcmp_ordered(_COMPARISONS[instruction], *x)
            case "select":
                result = b.select(*x)
            case "max":
                result = b.select(b.fcmp_ordered("<", *x), x[1], x[0])
            case "madd" | "floor" | "sqrt":
                name = instruction.replace("madd", "fmuladd")
                result = call_llvm(b, f"{name}.v{self.width}f32", floats, *x)
            case "exp2":  # the sum has the exponent's bits at its low end
                bits = b.bitcast(b.fadd(x[0], floats(2.0**23 + 127)), words)
                result = b.bitcast(b.shl(bits, words(23)), floats)
            case "pair":
                both = call_llvm(b, "x86.avx512bf16.cvtne2ps2bf16.512", _HALVES, x[1], x[0])
                in_turn = [lane + half for lane in range(self.width) for half in (0, self.width)]
                result = b.bitcast(self._pick(both, both, in_turn), floats)
            case "low":
                result = b.bitcast(b.shl(b.bitcast(x[0], words), words(16)), floats)
            case "high":
                result = b.bitcast(b.and_(b.bitcast(x[0], words), words(-(2**16))), floats)
            case "dot":
                pairs = (b.bitcast(one, words) for one in x[:2])
                result = call_llvm(b, "x86.avx512bf16.dpbf16ps.512", floats, x[2], *pairs)
            case "logb":
                biased = b.sitofp(b.lshr(b.bitcast(x[0], words), words(23)), floats)
                result = b.fsub(biased, floats(127.0))
            case _:
                result = getattr(b, f"f{instruction}")(*x)
        return Vector(self, result)

    def load(self, address: Integer) -> Vector:
        return Vector(self, self._load(address, self._floats))

    def store(self, address: Integer, vector: Vector) -> None:
        self._store(address, vector.handle)

    def prefetch(self, address: Integer) -> None:
        write_prefetch(self._builder, self._pointer(address, _WORD))

    def broadcast(self, address: Integer) -> Vector:
        first = self._builder.insert_element(_QUAD(None), self._load(address, _FLOAT), _WORD(0))
        return Vector(self, self._pick(first, first, [0] * self.width))

    def load_quads(self, addresses: Sequence[Integer]) -> Vector:
        parts = [self._load(address, _QUAD) for address in addresses]
        while len(parts) > 1:
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [self._pick(a, b, range(2 * a.type.count)) for a, b in pairs]
        return Vector(self, parts[0])

    def store_quads(self, addresses: Sequence[Integer], vector: Vector, adds: bool) -> None:
        for i, address in enumerate(addresses):
            quad = self._pick(vector.handle, vector.handle, range(4 * i, 4 * i + 4))
            self._store(
                address, self._builder.fadd(quad, self._load(address, _QUAD)) if adds else quad
            )

    def shuffle(self, a: Vector, b: Vector, picks: Sequence[int]) -> Vector:
        lanes = [at + p % 4 + p // 4 * self.width for at in range(0, self.width, 4) for p in picks]
        return Vector(self, self._pick(a.handle, b.handle, lanes))

    def variable(self, first: Held) -> Variable[Held]:
        b = self._builder
        with b.goto_entry_block():
            slot = b.alloca(first.handle.type)  # LLVM moves it to a register
        variable = Variable[Held](
            lambda: type(first)(self, b.load(slot)), lambda value: b.store(self._plain(value), slot)
        )
        variable.set(first)
        return variable

    @contextmanager
    def when(self, condition: Integer) -> Iterator[None]:
        with self._builder.if_then(condition.handle):
            yield

    @contextmanager
    def loop(self, condition: Callable[[], Integer]) -> Iterator[None]:
        b = self._builder
        b.branch(start := b.append_basic_block())
        b.position_at_end(start)
        with self.when(condition()):
            yield
            # The kernels already unroll where it pays. More would only add code and compile time.
            hint = self._module.add_metadata(["llvm.loop.unroll.disable"])
            own = ir.MDValue(self._module, [hint], str(len(self._module.metadata)))
            own.operands = (own, hint)
            b.branch(start).set_metadata("llvm.loop", own)

    @contextmanager
    def function(self, name: str, parameters: int) -> Iterator[list[Integer]]:
        signature = ir.FunctionType(ir.VoidType(), [_INTEGER] * parameters)
        function = self.functions[name] = ir.Function(self._module, signature, f"program.{name}")
        function.linkage = "internal"
        function.attributes.add("noinline")
        self._builder = ir.IRBuilder(function.append_basic_block())
        self._builder.branch(body := function.append_basic_block())
        self._builder.position_at_end(body)
        yield [Integer(self, argument) for argument in function.args]
        self._builder.ret_void()

    def call(self, name: str, *arguments: Integer | int) -> None:
        self._builder.call(self.functions[name], [self._plain(one) for one in arguments])

    def _plain(self, value: Integer | Vector | int) -> Any:
        if isinstance(value, int):
            return _INTEGER(int(value))
        if isinstance(value, Integer) and value.offset:
            return self._builder.add(value.handle, _INTEGER(value.offset))
        return value.handle

    def _pointer(self, address: Integer | int, kind: ir.Type) -> Any:
        return self._builder.inttoptr(self._plain(address), kind.as_pointer())

    def _load(self, address: Integer | int, kind: ir.Type) -> Any:
        return self._builder.load(self._pointer(address, kind), align=4, typ=kind)

    def _store(self, address: Integer, value: Any) -> None:
        self._builder.store(value, self._pointer(address, value.type), align=4)

    def _pick(self, a: Any, b: Any, lanes: Sequence[int]) -> Any:
        return self._builder.shuffle_vector(a, b, ir.VectorType(_WORD, len(lanes))(list(lanes)))
