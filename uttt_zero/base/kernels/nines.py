"""A type for kernels that holds nine floats, one for each cell of a board, in SIMD registers.

Its operators work lane by lane, and take a number as nine equal ones. A comparison gives a mask.
Every operation rounds alike on all machines, so WebAssembly searches exactly as native code does.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import TypingError, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from uttt_zero.base.kernels.intrinsics import call_llvm, operation
from uttt_zero.base.kernels.jit import inline

Nine: TypeAlias = Any
_WORD = ir.IntType(32)
_FLOATS, _WORDS, _TRUTHS = (ir.VectorType(one, 9) for one in (ir.FloatType(), _WORD, ir.IntType(1)))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(6, -1, -1))
_LOG_2 = (0.693359375, -2.12194440e-4)  # in two parts, of which the first multiplies exactly
_ROUNDER = 1.5 * 2**23 + 127  # adding this rounds, and leaves a biased exponent in the lowest bits


class _Vector(types.Type):
    pass


_NINE, _MASK = _Vector("nine floats"), _Vector("nine truths")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == _NINE else _TRUTHS)


def _picked(builder: Any, vector: Any, lanes: Iterable[int]) -> Any:
    picks = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_WORD, len(picks))(picks))


def _spread(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _WORD(0))
    return _picked(builder, first, [0] * 9)


def _lowering(write: Callable[..., Any]) -> Callable[..., Any]:
    """Return Numba's lowering of a function of vectors, which may also be given numbers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = (
            value
            if isinstance(kind, _Vector)
            else _spread(builder, context.cast(builder, value, kind, types.float32))
            for kind, value in zip(signature.args, values, strict=True)
        )
        return write(builder, *vectors)

    return generate


def _define(function: Any, result: _Vector, method: str, *options: str) -> None:
    """Teach Numba an operator, as a method of LLVM's builder."""
    type_callable(function)(
        lambda _: lambda a, b: result if any(isinstance(one, _Vector) for one in (a, b)) else None
    )
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        write = _lowering(lambda builder, a, b: getattr(builder, method)(*options, a, b))
        lower_builtin(function, *kinds)(write)


_define(operator.add, _NINE, "fadd")
_define(operator.sub, _NINE, "fsub")
_define(operator.mul, _NINE, "fmul")
_define(operator.truediv, _NINE, "fdiv")
_define(operator.gt, _MASK, "fcmp_ordered", ">")
_define(operator.eq, _MASK, "fcmp_ordered", "==")
_define(operator.and_, _MASK, "and_")
_define(operator.or_, _MASK, "or_")


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _NINE(mask, a, b), _lowering(ir.IRBuilder.select)


@operation(_MASK, types.int32)
def mask_of(builder: Any, bits: Any) -> Any:
    """Return the mask of an integer's lowest nine bits."""
    own = builder.and_(_spread(builder, bits), _WORDS([1 << lane for lane in range(9)]))
    return builder.icmp_unsigned("!=", own, _WORDS(0))


@operation(types.int32, _MASK)
def first_of(builder: Any, mask: Any) -> Any:
    """Return the first lane in which a mask is true."""
    bits = builder.zext(builder.bitcast(mask, ir.IntType(9)), _WORD)
    return call_llvm(builder, "cttz.i32", _WORD, bits, ir.IntType(1)(0))


@operation(types.float32, _NINE, types.int32)
def lane_of(builder: Any, nine: Any, lane: Any) -> Any:
    return builder.extract_element(nine, lane)


def _contiguous_floats(array: Any) -> Any:
    if (array.dtype, array.layout) != (types.float32, "C"):
        raise TypingError(f"nine floats cannot be read from {array}")
    return array


@operation(_NINE, _contiguous_floats, types.intp)
def nine_at(builder: Any, floats: Any, start: Any) -> Any:
    """Return `floats.flat[start : start + 9]`, unchecked."""
    address = builder.bitcast(builder.gep(floats, [start]), _FLOATS.as_pointer())
    return builder.load(address, align=4, typ=_FLOATS)


def columns_reader(columns: Any) -> Any:
    """Return a function for kernels that reads nine records, from `records[start]` on, unchecked.

    It gives a Nine for each field that the NamedTuple `columns` names.
    """

    @intrinsic
    def read(_: Any, records: Any, start: Any) -> Any:
        record, result = records.dtype, types.NamedUniTuple(_NINE, len(columns._fields), columns)
        block = ir.VectorType(_WORD, 9 * record.size // 4)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(records)(context, builder, values[0]).data
            address = builder.bitcast(builder.gep(data, [values[1]]), block.as_pointer())
            words = builder.load(address, align=4, typ=block)
            found = [_column(builder, words, record, name) for name in columns._fields]
            return context.make_tuple(builder, result, found)

        return result(records, types.intp), generate

    return read


def _column(builder: Any, words: Any, record: Any, name: str) -> Any:
    kind, (word, byte) = record.typeof(name), divmod(record.offset(name), 4)
    column = _picked(builder, words, range(word, words.type.count, record.size // 4))
    if kind == types.float32:
        return builder.bitcast(column, _FLOATS)
    spare, shift_down = 32 - kind.bitwidth, builder.ashr if kind.signed else builder.lshr
    at_top = builder.shl(column, _WORDS(spare - 8 * byte))
    return builder.sitofp(shift_down(at_top, _WORDS(spare)), _FLOATS)


def _reduced(builder: Any, nine: Any, combine: Callable[[Any, Any], Any]) -> Any:
    part = nine
    for half in (4, 2, 1):
        part = combine(*(_picked(builder, part, range(at, at + half)) for at in (0, half)))
    return combine(builder.extract_element(part, _WORD(0)), builder.extract_element(nine, _WORD(8)))


@operation(types.float32, _NINE)
def total_of(builder: Any, nine: Any) -> Any:
    return _reduced(builder, nine, builder.fadd)


@operation(types.float32, _NINE)
def largest_of(builder: Any, nine: Any) -> Any:
    return _reduced(
        builder, nine, lambda a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a)
    )


@operation(_NINE, _NINE)
def _as_exponent(builder: Any, nine: Any) -> Any:
    return builder.bitcast(builder.shl(builder.bitcast(nine, _WORDS), _WORDS(23)), _FLOATS)


@inline
def exp(x: Nine) -> Nine:
    """Return e^x, for x from -87 to 87, by the Taylor series of what a power of two leaves."""
    shifted = x * (1 / math.log(2)) + _ROUNDER
    power = shifted - _ROUNDER
    rest = x - power * _LOG_2[0] - power * _LOG_2[1]
    series = rest * _EXP_SERIES[0] + _EXP_SERIES[1]
    for coefficient in _EXP_SERIES[2:]:
        series = series * rest + coefficient
    return series * _as_exponent(shifted)
