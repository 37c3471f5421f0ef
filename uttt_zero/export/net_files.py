"""The three single-file formats. Each is written, then read back as its users would read it."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx.helper
import torch
from torch import Tensor, nn

from uttt_zero import __version__
from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.compiler.front.tracing import quietly
from uttt_zero.compiler.graph import UnsupportedError
from uttt_zero.game.constants import FORCED, PATTERN_CELLS, PATTERNS
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.inference.loading import predictor_of, with_graph
from uttt_zero.inference.onnx_backend import EXPORT_VERSION, INPUT, OUTPUTS, OnnxBackend
from uttt_zero.model.calibration import calibration_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.forecast import FLOOR, Forecast
from uttt_zero.model.net import Net

Predict: TypeAlias = Callable[[Array], Sequence[Array]]  # gives each of a file's outputs

ONNX_OPSET = 18
ENCODING = (
    "Input position: int64 [batch, 10], from the side of the player to move. Boards, and the cells "
    "of a board, count 0 to 8, row by row from the top left. Elements 0 to 8 are the boards: an "
    "open one is the sum of 3^cell times 0 (empty), 1 (the mover's) or 2 (the opponent's); a "
    "closed one is 19683 (the mover's), 19684 (the opponent's) or 19685 (drawn). Element 9 is the "
    "board that the move must be in, or 9 for any. Output policy_logits: float32 [batch, 81], by "
    "9 * board + cell, with illegal moves not masked. Output wdl: float32 [batch, 3], the "
    "probabilities that the mover wins, draws and loses. Output forecast, if there is one: the "
    "same between strong players."
)
EMPTY_CELLS = np.pad((PATTERN_CELLS == 0).sum(1), (0, PATTERNS - len(PATTERN_CELLS)))  # [pattern]


def metadata(checkpoint: Checkpoint) -> dict[str, str]:
    return {
        "uttt_zero_export": str(EXPORT_VERSION),
        "exported_by": f"uttt-zero {__version__}",
        "rules": checkpoint.rules,
        "encoding": ENCODING,
        "model": json.dumps(checkpoint.model),
        "origin": json.dumps(checkpoint.origin),
    }


def write_onnx(checkpoint: Checkpoint, path: Path, forecast: Forecast | None) -> Predict:
    net = checkpoint.build().for_inference()
    with _tracing("ONNX"):
        program = torch.onnx.export(
            _trace(net, forecast),
            dynamic_shapes=({0: "batch"},),
            input_names=[INPUT],
            output_names=[*OUTPUTS, "forecast"] if forecast else OUTPUTS,
            opset_version=ONNX_OPSET,
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the exporting machine's paths
    program.model.metadata_props.update(metadata(checkpoint))
    # torch writes a newer IR version than the graph needs, and older runtimes would refuse it.
    opsets = [onnx.helper.make_opsetid(*opset) for opset in program.model.opset_imports.items()]
    program.model.ir_version = onnx.helper.find_min_ir_version_for(opsets, ignore_unknown=True)
    program.save(path, external_data=False)
    return OnnxBackend(path).outputs


def write_pt2(checkpoint: Checkpoint, path: Path, forecast: Forecast | None) -> Predict:
    with _tracing("torch.export"):
        program = _trace(checkpoint.build().for_inference(), forecast)
    program.example_inputs = None  # the example inputs would be stored as a pickle
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    # Save to memory first, because torch's own writer aborts the process if the disk is full.
    torch.export.save(program, archive := io.BytesIO(), extra_files=metadata(checkpoint))
    path.write_bytes(archive.getvalue())
    with path.open("rb") as written, _tracing("torch.export"):
        module = torch.export.load(written).module()
    run = torch.no_grad()(module.__call__)
    return lambda codes: [part.numpy() for part in run(torch.tensor(codes).long())]


def write_safetensors(checkpoint: Checkpoint, path: Path, forecast: Forecast | None) -> Predict:
    with suppress(UnsupportedError):  # without a graph, the file still needs the net's code
        checkpoint = with_graph(checkpoint)
    checkpoint.save(path, metadata(checkpoint))
    return predictor_of(Checkpoint.load(path))


WRITERS: dict[str, Callable[[Checkpoint, Path, Forecast | None], Predict]] = {
    "onnx": write_onnx,
    "web": write_onnx,
    "pt2": write_pt2,
    "safetensors": write_safetensors,
}


class _Exported(nn.Module):
    def __init__(self, net: Net, forecast: Forecast | None) -> None:
        super().__init__()
        self.net, self.head = net, ForecastHead(forecast) if forecast else None

    def forward(self, position: Tensor) -> tuple[Tensor, ...]:
        logits, wdl_logits, *_ = self.net(position)
        wdl = wdl_logits.softmax(1)
        return (logits, wdl, self.head(position, wdl)) if self.head else (logits, wdl)


def _trace(net: Net, forecast: Forecast | None) -> torch.export.ExportedProgram:
    # torch.export would fix a batch size of 1 as a constant.
    example = torch.zeros((2, CODE_LENGTH), dtype=torch.int64)
    shapes = ({0: torch.export.Dim("batch")},)
    return torch.export.export(_Exported(net, forecast).eval(), (example,), dynamic_shapes=shapes)


@contextmanager
def _tracing(target: str) -> Iterator[None]:
    try:
        with quietly():
            yield
    except RuntimeError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise RunError(f"this model cannot be exported to {target}: {cause}") from None


def forecast_of(checkpoint: Checkpoint) -> Forecast:
    if not isinstance(forecast := calibration_of(checkpoint.origin), Forecast):
        raise InputError("forecast=true, but this net has no forecast: see docs/forecast.md")
    return forecast


class ForecastHead(nn.Module):
    """`Forecast.chances` in torch, for one visit, where only the first three weight rows count."""

    empty_cells: Tensor
    weights: Tensor

    def __init__(self, forecast: Forecast) -> None:
        super().__init__()
        self.register_buffer("empty_cells", torch.tensor(EMPTY_CELLS, dtype=torch.float32))
        self.register_buffer("weights", torch.tensor(forecast.matrix()[:3], dtype=torch.float32))

    def forward(self, position: Tensor, wdl: Tensor) -> Tensor:
        room = self.empty_cells[position[:, :FORCED]].sum(1, keepdim=True) / 81
        weights = self.weights[0] + room * (self.weights[1] + room * self.weights[2])
        win, loss = _logit(weights, wdl, turn=1), _logit(weights, wdl.flip(1), turn=-1)
        return torch.stack([win, 0 * win, loss], 1).softmax(1)


def _logit(weights: Tensor, wdl: Tensor, turn: int) -> Tensor:
    ones = torch.ones_like(wdl[:, :1])
    return (weights * torch.cat([(wdl + FLOOR).log(), ones, wdl[:, ::2], turn * ones], 1)).sum(1)
