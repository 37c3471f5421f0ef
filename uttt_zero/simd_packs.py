"""Short vectors with the usual arithmetic, for kernels that give each lane a position of its own.

A *pack* is as many floats as fill two registers, or four with NEON. Four running sums of that size
keep a core's multipliers busy, and still leave it registers. Nothing here checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from uttt_zero.simd import VectorType, address_of, call_llvm, has_feature, spread

PACK = 32 if has_feature("avx512f") else 16
_FLOATS = ir.VectorType(ir.FloatType(), PACK)
pack = VectorType(_FLOATS)


@intrinsic
def load_pack(typing: Any, array: Any, index: Any) -> Any:
    """`array.reshape(-1, PACK)[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pack_address(context, builder, signature, arguments), "", 4, _FLOATS)

    return pack(array, types.intp), generate


@intrinsic
def store_pack(typing: Any, array: Any, index: Any, values: Any) -> Any:
    """`array.reshape(-1, PACK)[index] = values`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pack_address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, pack), generate


def _pack_address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index = arguments[:2]
    start = builder.mul(index, index.type(PACK))
    return address_of(context, builder, signature, (array, start), _FLOATS)


@intrinsic
def filled(typing: Any, value: Any) -> Any:
    """`value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return spread(builder, arguments[0], PACK)

    return pack(types.float32), generate


@intrinsic
def where_positive(typing: Any, test: Any, values: Any) -> Any:
    """`values`, but zero where `test` is at most zero. A NaN passes, to be noticed."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zeros = _FLOATS(None)
        return builder.select(builder.fcmp_unordered(">", arguments[0], zeros), arguments[1], zeros)

    return pack(pack, pack), generate


@intrinsic
def total(typing: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, zero = f"vector.reduce.fadd.v{PACK}f32", ir.FloatType()(-0.0)
        return call_llvm(builder, name, zero.type, zero, arguments[0], fastmath=["reassoc"])

    return types.float32(pack), generate


def _define(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(typing: Any, first: Any, second: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=["contract"])

        return pack(pack, pack), generate

    def choose(first: Any, second: Any) -> Any:
        return (lambda first, second: apply(first, second)) if first == second == pack else None

    for one in operators:
        overload(one, strict=False, jit_options={"_nrt": False, "forceinline": True})(choose)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
