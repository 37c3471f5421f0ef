"""Run an exported ONNX file, on one core."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from uttt_zero.base.arrays import Array, Prediction
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import check_version
from uttt_zero.base.settings import rules_named
from uttt_zero.compiler.graph import head_widths
from uttt_zero.game.encoding import CODE_LENGTH
from uttt_zero.inference.backend import Backend, Channel, DirectChannel
from uttt_zero.model.calibration import calibration_of
from uttt_zero.model.checkpoint import Checkpoint

EXPORT_VERSION = 1
INPUT = "position"
OUTPUTS = ["policy_logits", "wdl"]
_FATAL_ONLY = 4  # ONNX Runtime's log level: its errors reach us as exceptions anyway


class OnnxBackend(Backend):
    def __init__(self, path: Path, heads: Sequence[str] = ()) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _FATAL_ONLY
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's exceptions share no base class
            raise InputError(f"{path} is damaged, or not an ONNX file ({error})") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        version = metadata.get("uttt_zero_export", "")
        if not version.isdecimal():
            raise InputError(f"{path} is an ONNX file, but not one from `uttt-zero export`")
        check_version(path, int(version), EXPORT_VERSION)
        self.rules = rules_named(metadata.get("rules"))
        try:
            self.calibration = calibration_of(dict(json.loads(metadata.get("origin", "{}"))))
        except (InputError, TypeError, ValueError) as error:
            raise InputError(f"{path} has an origin that cannot be used: {error}") from None
        try:
            size = self._session.get_inputs()[0].shape[0]
            self._fixed_batch = size if isinstance(size, int) else None
            names = [output.name for output in self._session.get_outputs()]
            named = dict(zip(names, self.outputs(np.zeros((2, CODE_LENGTH))), strict=True))
            shapes = [named.pop(name).shape for name in OUTPUTS]
        except Exception as error:
            raise InputError(f"{path} does not run on a batch of positions ({error})") from None
        if shapes != [(2, 81), (2, 3)]:
            raise InputError(f"{path} gives outputs of the wrong shape: {shapes}")
        widths = head_widths(named, 2)
        if missing := [name for name in heads if name not in widths]:
            raise InputError(
                f"{path} has no head {missing[0]!r} for a search: export it with heads="
            )
        self.heads = {name: widths[name] for name in heads}

    def load(self, net: Checkpoint) -> None:
        raise TypeError("an ONNX file's weights are fixed")

    def channel(self, capacity: int) -> Channel:
        return DirectChannel(self.predict)

    def predict(self, positions: Array) -> Prediction:
        logits, wdl, *heads = self.outputs(positions, [*OUTPUTS, *self.heads])
        parts = np.column_stack([logits, *heads]), wdl
        return Prediction(*(np.ascontiguousarray(part, np.float32) for part in parts))

    def outputs(self, positions: Array, names: list[str] | None = None) -> list[Array]:
        """Run the file, and return the outputs in `names`, or by default all of them."""
        return in_batches(
            lambda batch: self._session.run(names, {INPUT: batch}),
            self._fixed_batch,
            positions.astype(np.int64),
        )


def in_batches(run: Callable[[Array], list[Array]], size: int | None, codes: Array) -> list[Array]:
    """Return the outputs for any number of positions, from a file that may take only `size`."""
    if size is None:
        return run(codes)
    padded = np.pad(codes, ((0, -len(codes) % size), (0, 0)))
    answers = map(run, padded.reshape(-1, size, CODE_LENGTH))
    return [np.concatenate(parts)[: len(codes)] for parts in zip(*answers, strict=True)]
