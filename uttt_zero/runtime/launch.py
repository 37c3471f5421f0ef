"""Start a run: check it, bring up its runtime, and leave a true status whatever happens."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from uttt_zero.model.devices import resolve_device, use_threads
from uttt_zero.runtime.cluster import join_cluster
from uttt_zero.runtime.inline import InlineRuntime
from uttt_zero.runtime.local_ray import local_ray
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.loop import TrainingLoop
from uttt_zero.training.plan import Hardware, Plan, local_hardware, make_plan
from uttt_zero.training.preflight import check_settings, warm_kernels
from uttt_zero.training.recorder import Recorder, View
from uttt_zero.training.run_folder import RunFolder
from uttt_zero.training.runtime import Runtime


def train(config: TrainConfig, folder: RunFolder, view: View) -> None:
    use_threads(1)
    check_settings(config)
    with _open_runtime(config) as (plan, runtime):
        # After Ray, which installs a handler of its own.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        recorder = Recorder(config, plan, folder, view)
        state = "failed"
        try:
            view.begin(folder, plan)
            TrainingLoop(config, plan, runtime, recorder).run()
            state = "finished"
        except KeyboardInterrupt:
            state = "interrupted"
            raise
        finally:
            recorder.close(state)


@contextmanager
def _open_runtime(config: TrainConfig) -> Iterator[tuple[Plan, Runtime]]:
    if config.ray.address is not None:
        with join_cluster(config.ray.address, config) as hardware:
            plan = make_plan(config, hardware)
            warm_kernels(config)
            yield plan, _ray_runtime(plan, hardware)
        return
    device = resolve_device(config.device, config.backend)
    hardware = local_hardware(device, torch.cuda.device_count() if device == "cuda" else 0)
    plan = make_plan(config, hardware)
    warm_kernels(config)
    if config.runtime == "inline":
        use_threads(plan.learner_threads)
        yield plan, InlineRuntime()
    else:
        with local_ray(hardware.cpus, hardware.gpus):
            yield plan, _ray_runtime(plan, hardware)


def _ray_runtime(plan: Plan, hardware: Hardware) -> Runtime:
    from uttt_zero.runtime.ray_actors import RayRuntime  # importing Ray fixes its settings

    return RayRuntime(plan, hardware)
