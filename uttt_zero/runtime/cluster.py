"""Join a Ray cluster that the user runs. Its settings and token are left alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from uttt_zero.errors import InputError
from uttt_zero.settings import Device
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.plan import Hardware


@contextmanager
def join_cluster(address: str, config: TrainConfig) -> Iterator[Hardware]:
    if address in ("local", ""):  # Ray would start a head with its own defaults
        raise InputError(f"ray.address={address}: leave it at null for a local Ray")
    import ray

    try:
        try:
            ray.init(address=address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"ray.address={address}: {error}") from None
        total = ray.cluster_resources()
        gpus = int(total.get("GPU", 0))
        yield Hardware(int(total.get("CPU", 0)), gpus, int(total["memory"]), _device(config, gpus))
    finally:
        ray.shutdown()


def _device(config: TrainConfig, gpus: int) -> Device:
    if config.device == "auto":
        return "cuda" if gpus and config.backend != "fused" else "cpu"
    if config.device == "cuda" and not gpus:
        raise InputError("device=cuda, but the cluster has no GPU")
    return config.device
