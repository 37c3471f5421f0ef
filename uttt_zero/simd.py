"""What kernels need and Numba lacks: explicit vectors, and a prefetch hint.

A vector is 64 floats. LLVM splits it over the machine's registers (8 with AVX2, 16 with NEON), so
a running sum never touches memory. Nothing here checks bounds.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

LANES = 64
_INT32 = ir.IntType(32)
FLOATS, INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INT32, LANES)


def has_feature(name: str) -> bool:
    """Whether the CPU that Numba compiles for has it."""
    asked = numba.config.CPU_FEATURES
    return f"+{name}" in (get_host_cpu_features() if asked is None else asked).split(",")


class VectorType(types.Type):
    def __init__(self, llvm_type: ir.VectorType) -> None:
        super().__init__(name=f"{llvm_type.element}x{llvm_type.count}")
        self.llvm_type = llvm_type


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.llvm_type)


floats, integers = VectorType(FLOATS), VectorType(INTEGERS)


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}")
    return builder.call(function, arguments, **options)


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
def get(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`. Plain indexing tests for a negative index, which slows a tight loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_value_type(array.dtype)
        return builder.load(
            address_of(context, builder, signature, arguments, element), typ=element
        )

    return array.dtype(array, types.intp), generate


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """`array.flat[index] = value`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value = arguments[2]
        builder.store(value, address_of(context, builder, signature, arguments, value.type))

    return types.void(array, types.intp, array.dtype), generate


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
        read, keep_close, data_cache = _INT32(0), _INT32(3), _INT32(1)
        call_llvm(builder, "prefetch.p0", ir.VoidType(), address, read, keep_close, data_cache)

    return types.void(array, types.intp), generate
