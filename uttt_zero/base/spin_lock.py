"""A lock for kernels on several threads, which hold it for microseconds: int32 [1], 0 when free."""

from typing import Any

from llvmlite import ir
from numba import types

from uttt_zero.base.arrays import Array
from uttt_zero.base.jit import inline
from uttt_zero.base.simd import ARRAY, operation

_INT32 = ir.IntType(32)


@inline
def acquire(lock: Array) -> None:
    while _take(lock) != 0:
        pass


@operation(types.void, ARRAY)
def release(builder: Any, lock: Any) -> None:
    builder.store_atomic(_INT32(0), lock, "release", 4)


@operation(types.int32, ARRAY)
def _take(builder: Any, lock: Any) -> Any:
    return builder.atomic_rmw("xchg", lock, _INT32(1), "acquire")
