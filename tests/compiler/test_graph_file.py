"""A program from a file may be a stranger's, and the kernels check no bounds."""

import json
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from helpers import untrained
from nets import positions
from ship_programs import pattern_models

from uttt_zero import InputError
from uttt_zero.compiler.graph import Kind
from uttt_zero.compiler.graph_file import graph_text, read_graph
from uttt_zero.inference.loading import create_backend
from uttt_zero.inference.parity import torch_prediction
from uttt_zero.model.checkpoint import Checkpoint, shipped_program

NET = untrained("symmetric")
TRACED = read_graph(NET.program)


def with_operation(kind, **changes):
    operations = list(TRACED.graph.operations)
    at = max(i for i, one in enumerate(operations) if one.kind == kind)
    operations[at] = operations[at]._replace(**{k: f(operations[at]) for k, f in changes.items()})
    return graph_text(TRACED._replace(graph=TRACED.graph._replace(operations=operations)))


def with_fields(**fields):
    return json.dumps(json.loads(NET.program) | fields)


def with_layout(layout):
    symmetries = [TRACED.pool.symmetries[0]._replace(inputs=layout)]
    return graph_text(TRACED._replace(pool=TRACED.pool._replace(symmetries=symmetries)))


DAMAGE = {
    "not yet computed": lambda: with_operation(Kind.DOT, operands=lambda one: one.operands + 5000),
    "an operand": lambda: with_operation(Kind.DOT, operands=lambda one: one.operands - 5000),
    "a weight that is not": lambda: with_operation(Kind.LINEAR, matrix=lambda one: one.matrix * 9),
    "LINEAR is malformed": lambda: with_operation(
        Kind.LINEAR, matrix=lambda one: one.matrix[:, 1:]
    ),
    "DOT is malformed": lambda: with_operation(Kind.DOT, operands=lambda one: one.operands[:, 1:]),
    "never computed": lambda: graph_text(
        TRACED._replace(graph=TRACED.graph._replace(outputs=TRACED.graph.outputs + 999))
    ),
    "a layout should": lambda: with_layout(TRACED.pool.symmetries[0].inputs + 1),
    "wrong length": lambda: with_fields(constants=1000),
    "too large": lambda: with_fields(operations=[[0, 10**7, 10**7, 1, 1]]),
    "upgrade uttt-zero": lambda: with_fields(version=2),
    "damaged": lambda: NET.program[:-9],
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_program_is_refused_by_name(tmp_path, cause):
    replace(NET, program=DAMAGE[cause]()).save(tmp_path / "net")
    with pytest.raises(InputError, match=cause):
        Checkpoint.load(tmp_path / "net")


def test_a_file_cannot_name_an_operation_that_writes():
    fields = json.loads(NET.program)
    fields["operations"][-1][0] = Kind.SCATTER
    with pytest.raises(InputError, match="SCATTER is malformed"):
        read_graph(json.dumps(fields))


def test_a_program_with_random_changes_is_refused_or_runs():
    rng, ran = np.random.default_rng(0), 0
    for _ in range(40):
        operations = list(TRACED.graph.operations)
        one = operations[at := rng.integers(len(operations))]
        operands = one.operands.copy()
        operands.flat[rng.integers(operands.size, size=3)] = rng.integers(one.results.min() + 9)
        kind = rng.choice([one.kind, one.kind, Kind(rng.integers(16))])
        operations[at] = one._replace(operands=operands, kind=int(kind))
        text = graph_text(TRACED._replace(graph=TRACED.graph._replace(operations=operations)))
        with suppress(InputError):
            channel = create_backend(replace(NET, program=text), "cpu").channel(20)
            ran += channel(positions(20).numpy()).logits.shape == (20, 81)
    assert 10 < ran < 40


def test_no_input_leads_a_look_up_outside_its_table():
    channel = create_backend(NET, "cpu").channel(2)
    wild, last = np.array([[-1, 32767, -32768] * 3 + [0], [3**9 + 2] * 9 + [0]], np.int16)
    assert np.array_equal(*channel(np.array([wild, last])).logits)


@pytest.mark.parametrize("model", pattern_models(), ids=lambda model: str(model["width"]))
def test_a_shipped_program_is_that_of_the_net(model):
    """If this fails, run `experiments/ship_programs.py`."""
    net = replace(Checkpoint.untrained(model, "standard", 0), program=shipped_program(model))
    codes = positions(50).numpy()
    found, expected = create_backend(net, "cpu", "compiled"), torch_prediction(net.build(), codes)
    assert found.name == "compiled"
    for ours, theirs in zip(found.channel(50)(codes), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-6)
