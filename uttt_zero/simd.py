"""What kernels need and Numba lacks: explicit vectors, and a prefetch hint.

A vector is 64 floats. LLVM splits it over the machine's registers (8 with AVX2, 16 with NEON), so
a running sum never touches memory. Nothing here checks bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 64
_INT32 = ir.IntType(32)
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)


class VectorType(types.Type):
    def __init__(self, element: str) -> None:
        super().__init__(name=f"{element}x{LANES}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS if numba_type == floats else INTEGERS)


floats, integers = VectorType("float32"), VectorType("int32")


def spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A vector with `value` in every lane."""
    undefined = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(undefined, value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, lanes)(None))


def address_of(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    """The address of a flat index into a contiguous array: the first two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), pointee.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index : index + LANES]`."""
    vector = integers if array.dtype == types.int32 else floats

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = context.get_value_type(vector)
        address = address_of(context, builder, signature, arguments, lanes)
        return builder.load(address, align=4, typ=lanes)

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array.flat[index : index + LANES] = vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments, FLOATS)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, floats), generate


@intrinsic
def add_scaled(typing: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector`, fused where the machine can."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total, factor, vector = arguments
        product = builder.fmul(spread(builder, factor), vector, flags=["contract"])
        return builder.fadd(total, product, flags=["contract"])

    return floats(floats, types.float32, floats), generate


@intrinsic
def product(typing: Any, first: Any, second: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return floats(floats, floats), generate


@intrinsic
def relu(typing: Any, vector: Any) -> Any:
    """A NaN stays, to be noticed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = FLOATS(None)
        return builder.select(builder.fcmp_ordered("<", arguments[0], zeros), zeros, arguments[0])

    return floats(floats), generate


def _lane_mask(comparison: str) -> Any:
    """Bit `i` of the result compares lane `i` with zero. A NaN sets its bit, to be noticed."""

    def mask(typing: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            bits = builder.fcmp_unordered(comparison, arguments[0], FLOATS(None))
            return builder.bitcast(bits, ir.IntType(LANES))

        return types.int64(floats), generate

    return intrinsic(mask)


positive_lanes, nonzero_lanes = _lane_mask(">"), _lane_mask("!=")


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring `array.flat[index]` into the cache. A wrong index does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = address_of(context, builder, signature, arguments, ir.IntType(8))
        function_type = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        read, keep_close, data_cache = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [address, read, keep_close, data_cache])

    return types.void(array, types.intp), generate
