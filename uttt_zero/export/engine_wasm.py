"""Make WebAssembly of the rules, the search and the solver, from their Numba kernels.

Each export is a kernel whose arrays lie at fixed addresses. LLVM's object file is already a module,
so no linker is needed. Its custom section `layout` tells `web/game/core.js` where the fields are.
"""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba import from_dtype, types
from pydantic.alias_generators import to_camel

from uttt_zero.base.errors import RunError
from uttt_zero.base.kernels.cache import KernelFiles
from uttt_zero.base.kernels.numba_hooks import llvm_code
from uttt_zero.game import rules
from uttt_zero.game.encoding import CODE_LENGTH, encode
from uttt_zero.game.shortcuts import boards_of
from uttt_zero.search import choice, thinking
from uttt_zero.search.alphabeta import ENTRY
from uttt_zero.search.engine import CONTROL, LEAVES, MOST_ENTRIES, MOST_LEAVES, Engines
from uttt_zero.search.tree import NODE

_TRIPLE, _FEATURES = (
    "wasm32-unknown-unknown",
    "+bulk-memory,+nontrapping-fptoint,+sign-ext,+simd128",
)
_FIRST_ADDRESS = 2**17  # the constants and the stack lie below
_POOL_NODES = 3_000_000  # 96 MB when it is full
# The rules need only the first three fields, so a page's own thread has little memory.
_MEMORY: Any = np.dtype(
    [
        ("state", rules.STATE),
        ("moves", np.int8, (rules.MOVES,)),
        ("code", np.int16, (CODE_LENGTH,)),
        ("logits", np.float32, (MOST_LEAVES, rules.MOVES)),
        ("wdl", np.float32, (MOST_LEAVES, 3)),
        ("controls", CONTROL, (1,)),
        ("leaves", LEAVES, (1,)),
        ("solved", np.uint64, (1, MOST_ENTRIES)),
        ("scored", ENTRY, (1, MOST_ENTRIES)),
        ("nodes", NODE, (1, _POOL_NODES)),
    ],
    align=True,
)
# An argument is a field of the memory, the engines, a constant, or a type that JavaScript passes.
_CALLS: dict[str, tuple[Any, ...]] = {
    "play": (rules.play, "state", int),
    "listMoves": (rules.list_moves, "state", "moves"),
    "begin": (thinking.begin, Engines, 0, "state"),
    "resume": (thinking.resume, Engines, 0, "logits", "wdl", float),
    "isDead": (rules.is_dead, "state"),
    "countedBoards": (boards_of, "state", int),
    "setMarks": (rules.set_marks, "state"),
    "emptyCellsLeft": (rules.empty_cells_left, "state"),
    "encode": (encode, "state", "code"),
    "rank": (choice.rank_root, Engines, 0),
    "followLine": (choice.follow_line, Engines, 0, int, 0.0),
    "finishLine": (choice.follow_line, Engines, 0, int, choice.LINE_NODES),
    "findExactDistances": (choice.find_exact_distances, Engines, 0, choice.LINE_NODES),
}
FOR_A_BOT = ("play", "listMoves", "begin", "resume")
_ARRAYS = {"b": "Uint8", "i": "Int{}", "u": "Uint{}", "f": "Float{}"}  # JavaScript's, by kind


def engine_wasm(exports: Iterable[str] = _CALLS) -> bytes:
    """Return a module with these exports. It is cached, as a kernel is."""
    calls = {name: _CALLS[name] for name in exports}
    bound = [[one for one in call if not isinstance(one, type)] for call in calls.values()]
    files = KernelFiles(thinking.resume, [*calls], bound, _MEMORY, Path(__file__).read_bytes())
    with files.turn_to_compile(()):
        with suppress(OSError):
            return files.read(())
        files.write((), module := _with_layout(_object_file(calls)))
    return module


def _object_file(calls: dict[str, tuple[Any, ...]]) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(_TRIPLE)
    machine = target.create_target_machine(features=_FEATURES, opt=3, codemodel="default")
    whole, *parts = (llvm.parse_assembly(_export(name, *call)) for name, call in calls.items())
    for part in (whole, *parts):
        part.triple, part.data_layout = _TRIPLE, str(machine.target_data)
        if part is not whole:
            whole.link_in(part)
    for symbol in (*whole.functions, *whole.global_variables):
        if not symbol.is_declaration and symbol.name not in calls:
            symbol.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    builder.getModulePassManager().run(whole, builder)
    for name in (function.name for function in whole.functions if function.is_declaration):
        if not name.startswith("llvm."):
            raise RunError(f"the engine calls the C function {name}, which WebAssembly lacks")
    return machine.emit_object(whole)


def _export(name: str, kernel: Any, *arguments: Any) -> str:
    """Return a kernel's LLVM code, with a function that calls it on the memory's arrays."""
    kinds, values = zip(*map(_bound, arguments), strict=True)
    text, symbol = llvm_code(kernel, kinds)
    taken = [
        own for kind, own in ((int, "i32 %int"), (float, "double %float")) if kind in arguments
    ]
    return f"""{re.sub(r'target (triple|datalayout) = ".*"', "", text)}
define i32 @{name}({", ".join(taken)}) "wasm-export-name"="{name}" {{
  %wide = sext i32 {"%int" if int in arguments else 0} to i64
  %out = alloca i64
  %error = alloca ptr
  store i64 0, ptr %out
  call i32 @"{symbol}"(ptr %out, ptr %error, {", ".join(values)})
  %result = load i32, ptr %out
  ret i32 %result
}}"""


def _bound(argument: Any) -> tuple[Any, str]:
    """Return an argument's Numba type, and its values in Numba's calling convention."""
    if argument is Engines:
        kinds, values = zip(*map(_bound, Engines._fields), strict=True)
        return types.NamedTuple(kinds, Engines), ", ".join(values)
    if argument is float or isinstance(argument, float):
        return types.float64, f"double {'%float' if argument is float else argument}"
    if not isinstance(argument, str):
        return types.int64, f"i64 {'%wide' if argument is int else argument}"
    field, offset = _MEMORY.fields[argument]
    data, shape = f"ptr inttoptr (i32 {_FIRST_ADDRESS + offset} to ptr)", field.shape
    if not shape:
        return from_dtype(field), data
    size = field.base.itemsize
    strides = (size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    sizes, axes = f"i64 {math.prod(shape)}, i64 {size}", (f"i64 {n}" for n in (*shape, *strides))
    kind = types.Array(from_dtype(field.base), len(shape), "C")
    return kind, ", ".join(["ptr null, ptr null", sizes, data, *axes])


def _with_layout(object_file: bytes) -> bytes:
    """Return the module with the layout, and without the custom sections that are for a linker."""
    module, at = bytearray(object_file[:8]), 8
    while at < len(object_file):
        size = object_file[at + 1 : at + 6]  # LLVM writes it in five bytes of seven bits
        end = at + 6 + sum((byte & 127) << 7 * i for i, byte in enumerate(size))
        module += object_file[at:end] if object_file[at] else b""
        at = end
    records = ("state", "controls", "leaves", "nodes")
    layout = {name: _fields(_MEMORY[name].base, name) for name in records}
    end = _FIRST_ADDRESS + _MEMORY.itemsize
    sizes = {"stack": _FIRST_ADDRESS, "end": end, "node": NODE.itemsize}
    described = {"memory": _fields(_MEMORY), **layout, "sizes": sizes}
    content = b"\x06layout" + json.dumps(described, separators=(",", ":")).encode()
    length = (len(content) >> 7 * i & 127 | 128 * (i < 4) for i in range(5))
    return bytes(module) + bytes([0, *length]) + content


def _fields(record: Any, home: str | None = None) -> dict[str, tuple[str, int, int]]:
    """Return the type, address and length of each field that JavaScript's numbers can hold."""
    start = _FIRST_ADDRESS + (_MEMORY.fields[home][1] if home else 0)
    fields = {}
    for name, (field, at) in record.fields.items():
        if (base := field.base).kind in _ARRAYS and base not in (np.int64, np.uint64):
            kind = _ARRAYS[base.kind].format(8 * base.itemsize)
            fields[to_camel(name)] = kind, start + at, math.prod(field.shape)
    return fields
