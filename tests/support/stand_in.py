"""The CPU, made to behave like a GPU, so that all of the GPU path but the launch itself is run.

Its work is done only when it is waited for, and is replayed from a recording that has no Python in
it and may not read a value. Those are the rules of a stream and of a CUDA graph.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from uttt_zero.inference import devices, loading, parity, torch_backend
from uttt_zero.inference.launchers import CudaLauncher, Launcher
from uttt_zero.inference.processors import Processor, processor_of
from uttt_zero.training import plan
from uttt_zero.training.learner import actor

STAND_IN = "cpu:0"  # torch takes it for the CPU, and our code does not
_WAITING = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self._calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        is_look_up = operation == torch.ops.aten.index.Tensor and not any(
            index is not None and index.dtype == torch.bool for index in arguments[1]
        )
        if _WAITING & set(operation.tags) and not is_look_up:
            raise RuntimeError(f"{operation} waits for the device, so it cannot be recorded")
        outputs = operation(*arguments, **keywords or {})
        if operation.namespace == "aten":
            self._calls.append((operation, arguments, keywords or {}, tree_leaves(outputs)))
        return outputs

    @torch.no_grad()
    def replay(self):
        for operation, arguments, keywords, kept in self._calls:
            for old, new in zip(kept, tree_leaves(operation(*arguments, **keywords)), strict=True):
                if torch.is_tensor(old) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class StandInLauncher(Launcher):
    needs_fixed_shapes = True
    warm_up_launches = CudaLauncher.warm_up_launches

    def __init__(self, work):
        super().__init__(self._run)
        self._eager, self._recording, self._runs, self._queue = work, Recording(), 0, []

    def launch(self, *copies):
        self._queue.append(copies)

    def wait(self):
        while self._queue:
            super().launch(*self._queue.pop(0))

    def _run(self):
        self._runs += 1
        if self._runs < self.warm_up_launches:
            self._eager()
        elif self._runs == self.warm_up_launches:
            with self._recording:
                self._eager()
        else:
            self._recording.replay()


def install(monkeypatch, plays=torch.float32, learns=torch.float32):
    """Half precision is slow on a CPU, so only the tests that are about it ask for it."""
    ours, resolve = Processor(STAND_IN, StandInLauncher, plays, learns), devices.resolve_device
    for module in (torch_backend, actor):
        monkeypatch.setattr(
            module, "processor_of", lambda name: ours if name == STAND_IN else processor_of(name)
        )
    for module in (devices, loading):
        monkeypatch.setattr(
            module, "resolve_device", lambda one, *a: one if one == STAND_IN else resolve(one, *a)
        )
    monkeypatch.setitem(parity.TOLERANCE, STAND_IN, parity.TOLERANCE["cuda"])
    monkeypatch.setitem(plan._GAMES_PER_COHORT, STAND_IN, plan._GAMES_PER_COHORT["cuda"])
