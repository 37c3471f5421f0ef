"""Trace a net with `torch.export`, and turn its nodes into a graph by running them on symbols."""

import logging
import math
import operator
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, fx, nn
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only, tree_unflatten

from uttt_zero.compiler.front.rules import REARRANGEMENTS, RULES, nonzero, truncated, where
from uttt_zero.compiler.front.scalars import BATCH, Scalars, Tape
from uttt_zero.compiler.front.windows import WINDOW_RULES
from uttt_zero.compiler.graph import (
    LOGITS,
    MOST_INDICES,
    MOST_OPERATIONS,
    MOVES,
    Pool,
    Symmetry,
    TooLargeError,
    TracedNet,
    UnsupportedError,
    head_widths,
)
from uttt_zero.compiler.passes.simplify import with_fused_sums
from uttt_zero.game.constants import FORCED

_KEPT_WHOLE = {
    *("linear", "layer_norm", "group_norm", "scaled_dot_product_attention", "detach", "pad"),
    *WINDOW_RULES,
}
_CASTS = {"to", "_to_copy", "type_as"}
# The argument with the indices, which may stay a plain tensor.
_INDEX_ARGUMENT = {"embedding": 1, "gather": 2, "index_select": 2}
_ON_TRUTHS_ALONE = {"bitwise_and", "bitwise_or", "bitwise_not"}


class Output(NamedTuple):
    shape: tuple[int, ...]  # for one position
    dtype: torch.dtype


class Trace(NamedTuple):
    net: TracedNet
    outputs: dict[int | str, Output]  # 0 and 1, then the extra heads by name
    losses: TracedNet | None = None  # the learner's built-in ones, from `trace_function`


def trace(
    net: nn.Module, symmetries: Sequence[Symmetry] = (), counters: Collection[str] = ()
) -> Trace:
    """Return the graph of a net in its present mode, or raise an `UnsupportedError`.

    `counters` names the integer buffers that change as the net learns, which it may not read.
    """
    if sum(weight.numel() for weight in net.parameters()) > MOST_INDICES // 2:
        raise TooLargeError(f"over {MOST_INDICES // 2:,} weights")
    # Without gradients, torch's transformers would take a fused path.
    with quietly(), torch.enable_grad():
        try:
            with fx.traceback.preserve_node_meta(), _NotingLines(), _Detaching(net):
                exported = torch.export.export(net, (torch.zeros((BATCH, FORCED + 1)).long(),))
        except Exception as error:  # a net of the user's own may do anything
            cause = str(error).strip().partition("\n")[0][:100]
            if "DataDependent" in type(error).__name__:
                cause = "a branch or a size that depends on the position"
            place = _place_in(reversed([*walk_tb(error.__traceback__)]))
            raise UnsupportedError(
                f"code that torch.export cannot trace ({cause}){place}"
            ) from None
        for node in exported.graph.nodes:
            if node.target is torch.ops.aten.batch_norm.default and node.args[5]:  # `training`
                raise UnsupportedError(f"batch statistics{node.stack_trace or ''}")
        try:
            return _interpret(exported, net, symmetries, counters)
        except TooLargeError:
            raise
        except UnsupportedError:  # decompose only now, as it takes several times as long as tracing
            table = torch.export.default_decompositions()
            for operation in [one for one in table if _name_of(one) in _KEPT_WHOLE]:
                table.pop(operation)
            return _interpret(exported.run_decompositions(table), net, symmetries, counters)


def trace_function(function: Callable[[Tensor], Tensor], inputs: int) -> TracedNet:
    """Return the graph of a function of floats [n, inputs], which has no weights."""
    module, tape = nn.Module(), Tape(inputs, {})
    module.forward = function
    with quietly():
        exported = torch.export.export(module, (torch.ones((BATCH, inputs)),))
    [(result, _)] = _run(exported, tape, {}, ())
    graph = with_fused_sums(tape.builder.graph(tape.outputs(result)))
    return TracedNet(graph, Pool({}, np.array([*tape.constants], np.float32), []))


def _run(
    exported: Any, tape: Tape, weights: Mapping[str, Tensor], counters: Collection[str]
) -> list[tuple[Any, torch.dtype]]:
    """Run the nodes on the tape's symbols, and return each output with its type."""
    signature = exported.graph_signature
    if changed := [*(signature.buffers_to_mutate | signature.user_inputs_to_mutate).values()]:
        raise UnsupportedError(f"a change to {changed[0]} in each call")
    known, others = dict[str, Any](), exported.constants | exported.state_dict
    needed = {node.name: node for node in _needed_nodes(exported.graph)}
    memories = {one.untyped_storage().data_ptr(): name for name, one in weights.items()}
    for spec in signature.input_specs:
        source = tape.weights.get(spec.target, others.get(spec.target))
        known[spec.arg.name] = tape.inputs if spec.target is None else source
        if isinstance(source, Tensor) and spec.arg.name in needed:  # it becomes a constant
            with _naming_line(next(iter(needed[spec.arg.name].users))):
                if spec.target in counters:
                    raise UnsupportedError(f"{spec.target}, an integer that training changes")
                if source.numel() and (name := memories.get(source.untyped_storage().data_ptr())):
                    raise UnsupportedError(f"the weight {name} without going through its module")
    for node in needed.values():
        arguments, keys = fx.node.map_arg((node.args, node.kwargs), lambda one: known.get(one.name))
        if node.op == "call_function":
            with _naming_line(node):
                known[node.name] = _evaluate(tape, node, list(arguments), keys)
    returned: Any = node.args[0]  # the last node is the output
    return [(known[one.name], _type_of(one)) for one in returned]


def _interpret(
    exported: Any, net: nn.Module, symmetries: Sequence[Symmetry], counters: Collection[str]
) -> Trace:
    weights = {name: one for name, one in net.state_dict().items() if one.is_floating_point()}
    tape = Tape(FORCED + 1, weights)
    results, dtypes = zip(*_run(exported, tape, weights, counters), strict=True)
    policy, wdl, *extra = tree_unflatten(results, exported.call_spec.out_spec)
    named: dict[int | str, Any] = {0: policy, 1: wdl}
    named |= extra[0] if extra else {}
    types = dict(zip(named, dtypes, strict=False))
    heads = {} if net.training or not extra else head_widths(extra[0], BATCH)
    kept: list[int | str] = [*named] if net.training else [0, 1, *heads]
    parts = {name: tape.scalars(named[name]) for name in kept}
    values = np.concatenate([tape.outputs(one) for one in parts.values()])
    if [parts[0].shape, parts[1].shape] != [(BATCH, MOVES), (BATCH, LOGITS - MOVES)]:
        raise UnsupportedError("outputs of the wrong shape")
    graph = with_fused_sums(tape.builder.graph(values))
    if sum(one.operands.size + one.matrix.size for one in graph.operations) > MOST_INDICES:
        raise TooLargeError(f"over {MOST_INDICES:,} weights and products")
    if len(graph.operations) > MOST_OPERATIONS:
        raise TooLargeError(f"over {MOST_OPERATIONS:,} operations")
    shapes = {name: tuple(weight.shape) for name, weight in weights.items()}
    pool = Pool(shapes, np.array([*tape.constants], np.float32), list(symmetries))
    outputs = {name: Output(one.shape[1:], types[name]) for name, one in parts.items()}
    return Trace(TracedNet(graph, pool, heads), outputs)


def _needed_nodes(graph: fx.Graph) -> list[fx.Node]:
    """Return the nodes that lead to the outputs, which leaves out torch's assertions."""
    needed: dict[fx.Node, None] = {}
    for node in reversed(graph.nodes):
        if getattr(getattr(node.target, "_schema", None), "is_mutable", False):
            raise UnsupportedError(_name_of(node.target))  # decomposing rewrites these
        if node.op == "output" or any(user in needed for user in node.users):
            needed[node] = None
    return [*reversed(needed)]


def _evaluate(tape: Tape, node: fx.Node, arguments: list[Any], keys: Mapping[str, Any]) -> Any:
    """Return a node's result: `Scalars`, or a plain tensor if nothing that varies went into it."""
    operation: Any = node.target
    name = _name_of(operation)
    if operation is operator.getitem:
        if arguments[1] >= len(arguments[0]):
            raise UnsupportedError(f"the indices of {_name_of(node.all_input_nodes[0].target)}")
        return arguments[0][arguments[1]]
    if not hasattr(operation, "tags"):
        raise UnsupportedError(name)
    if name not in RULES and torch.Tag.nondeterministic_seeded in operation.tags:
        raise UnsupportedError(f"{name}, which is random")
    if name == "full_like":
        return torch.full(node.meta["val"].shape, arguments[1], dtype=node.meta["val"].dtype)
    if not any(isinstance(one, Scalars) for one in tree_leaves((arguments, dict(keys)))):
        return operation(*arguments, **keys)  # constant folding
    try:
        return _apply_rule(tape, node, arguments, dict(keys))
    except (TypeError, AttributeError, ValueError, IndexError, RuntimeError) as error:
        raise UnsupportedError(f"this form of {name}") from error


def _apply_rule(tape: Tape, node: fx.Node, arguments: list[Any], keys: dict[str, Any]) -> Any:
    operation: Any = node.target
    name, types = _name_of(operation), [_type_of(one) for one in node.args]
    if name in REARRANGEMENTS:
        move: Any = torch.reshape if name.endswith("view") else operation  # strides may differ
        tensors = tree_map_only(
            (Tensor, Scalars), lambda one: torch.tensor(tape.scalars(one).symbols), arguments
        )
        return tree_map_only(Tensor, lambda one: Scalars(tape, one.numpy()), move(*tensors, **keys))
    if name in _CASTS:
        x, before, after = tape.scalars(arguments[0]), types[0], _type_of(node)
        if after == torch.bool:
            return x if before == after else nonzero(x)
        return truncated(x) if before.is_floating_point and not after.is_floating_point else x
    if name in ("__rshift__", "bitwise_right_shift"):
        name, arguments = "floor_divide", [arguments[0], 2 ** arguments[1]]
    if name in _ON_TRUTHS_ALONE and types[0] != torch.bool and not isinstance(arguments[-1], int):
        raise UnsupportedError(f"{name} of integers")
    if not (rule := RULES.get(name) or WINDOW_RULES.get(name)):
        raise UnsupportedError(name)
    if name == "scaled_dot_product_attention" and types[3:4] == [torch.bool]:
        arguments[3] = where(tape.scalars(arguments[3]), 0, -math.inf)
    for i, one in enumerate(arguments):
        if i == 0 or (isinstance(one, Tensor) and i != _INDEX_ARGUMENT.get(name)):
            arguments[i] = tape.scalars(one)
    return rule(*arguments, **keys)


class _NotingLines(TorchFunctionMode):
    """Gives each node the line that made it. Torch notes only lines of a method named `forward`."""

    def __torch_function__(self, function: Any, _: Any, args: Any = (), keys: Any = None) -> Any:
        fx.traceback.set_stack_trace([_place_in(walk_stack(sys._getframe()))])
        return function(*args, **keys or {})


class _Detaching(TorchFunctionMode):
    """Writes `no_grad` and `inference_mode` as detached results, which decomposing would keep."""

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self._is_training = net.training

    def __torch_function__(self, function: Any, _: Any, args: Any = (), keys: Any = None) -> Any:
        results = function(*args, **keys or {})
        if not self._is_training or torch.is_grad_enabled():
            return results
        given = [one for one in tree_leaves((args, keys)) if isinstance(one, Tensor)]
        if not any(one.requires_grad for one in given):
            return results
        return tree_map_only(Tensor, Tensor.detach, results)


def _place_in(frames: Iterable[tuple[FrameType, int]]) -> str:
    """Return the first of these lines that is not torch's or this file's, for a message."""
    for frame, line in frames:
        module, file = str(frame.f_globals.get("__name__")), frame.f_code.co_filename
        if module != __name__ and module.partition(".")[0] != "torch":
            return f" (at {Path(file).name}:{line})"
    return ""


@contextmanager
def _naming_line(node: fx.Node) -> Iterator[None]:
    try:
        yield
    except UnsupportedError as error:
        raise type(error)(f"{error}{node.stack_trace or ''}") from error


def _name_of(operation: Any) -> str:
    return getattr(operation, "overloadpacket", operation).__name__


def _type_of(node: Any) -> Any:
    return getattr(node.meta.get("val"), "dtype", None) if isinstance(node, fx.Node) else None


@contextmanager
def quietly() -> Iterator[None]:
    """Silence torch's logs and warnings about its internals. The parity check covers the result."""
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(None),
            redirect_stderr(StringIO()),
        ):
            yield
    finally:
        logging.disable(level)
