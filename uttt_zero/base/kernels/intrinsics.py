"""Intrinsics that Numba lacks: indexing with no bounds check, a prefetch and a spin lock."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from uttt_zero.base.arrays import Array
from uttt_zero.base.kernels.jit import inline
from uttt_zero.base.kernels.numba_hooks import host_features

_INT32 = ir.IntType(32)


def has_feature(name: str) -> bool:
    """Return whether the CPU that Numba compiles for has a feature, such as `avx2`."""
    asked = numba.config.CPU_FEATURES
    return f"+{name}" in (host_features() if asked is None else asked).split(",")


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    function_type = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}")
    return builder.call(function, arguments, **options)


def operation(result: Any, *kinds: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a Numba intrinsic of a function that writes LLVM code for values of these types.

    A contiguous array arrives as the address of its data.
    """

    def define(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if isinstance(first := signature.args[0], types.Array):
                values = context.make_array(first)(context, builder, values[0]).data, *values[1:]
            return write(builder, *values)

        @wraps(write)
        def choose_types(_: Any, first: Any, *others: Any) -> Any:
            known = (k if isinstance(k, types.Type) else k(first) for k in (result, *kinds))
            return next(known)(*known), generate

        return intrinsic(choose_types)

    return define


# Types that depend on that of the first argument.
ARRAY, ELEMENT, SAME = (lambda array: array), (lambda array: array.dtype), (lambda kind: kind)


@operation(ELEMENT, ARRAY, types.intp)
def get(builder: Any, array: Any, index: Any) -> Any:
    """Return `array.flat[index]`, without the negative-index test that slows a tight loop."""
    return builder.load(builder.gep(array, [index]))


@operation(types.void, ARRAY, types.intp, ELEMENT)
def put(builder: Any, array: Any, index: Any, value: Any) -> None:
    """Set `array.flat[index] = value`, without the test for a negative index."""
    builder.store(value, builder.gep(array, [index]))


@operation(types.void, ARRAY, types.intp)
def prefetch(builder: Any, array: Any, index: Any) -> None:
    """Start to bring `array.flat[index]` into the cache. A wrong index does no harm."""
    write_prefetch(builder, builder.gep(array, [index]))


def write_prefetch(builder: Any, address: Any) -> None:
    byte = builder.bitcast(address, ir.IntType(8).as_pointer())
    read, keep_close, data_cache = _INT32(0), _INT32(3), _INT32(1)
    call_llvm(builder, "prefetch.p0", ir.VoidType(), byte, read, keep_close, data_cache)


@operation(SAME, SAME)
def sqrt(builder: Any, x: Any) -> Any:
    """Return a float's square root, for which older releases of Numba call the C library."""
    return call_llvm(builder, f"sqrt.{x.type.intrinsic_name}", x.type, x)


@inline
def acquire(lock: Array) -> None:
    """Take a spin lock, which threads hold for microseconds. `lock` is int32 [1], 0 if free."""
    while _take(lock) != 0:
        pass


@operation(types.void, ARRAY)
def release(builder: Any, lock: Any) -> None:
    builder.store_atomic(_INT32(0), lock, "release", 4)


@operation(types.int32, ARRAY)
def _take(builder: Any, lock: Any) -> Any:
    return builder.atomic_rmw("xchg", lock, _INT32(1), "acquire")


def record_reader(dtype: Any) -> Any:
    """Return a function for kernels that sees `bytes` or a `bytearray` as one record, unchecked."""

    @intrinsic
    def record_in(_: Any, buffer: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            data = context.make_array(buffer)(context, builder, values[0]).data
            return builder.bitcast(data, context.get_value_type(signature.return_type))

        return from_dtype(dtype)(buffer), generate

    return record_in
