"""Join an existing Ray cluster, started by `uttt-zero node` or by the user.

The cluster's settings and token are left unchanged.
"""

import logging
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from uttt_zero.base.errors import InputError
from uttt_zero.base.settings import Device
from uttt_zero.runtime import ray_hooks
from uttt_zero.runtime.handshake import greet
from uttt_zero.runtime.local_ray import quiet_driver
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.plan import Machine

_PROBE_SECONDS = 60


def cluster_address(config: TrainConfig) -> str | None:
    """Return the address of the cluster to join, or None to run locally.

    A job from `ray job submit` defaults to the cluster that it was sent to.
    """
    is_job = config.runtime == "ray" and "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    return "auto" if is_job and config.ray.address is None else config.ray.address


@contextmanager
def join_cluster(address: str, config: TrainConfig) -> Iterator[tuple[Device, "CheckedNodes"]]:
    if address in ("local", ""):  # Ray would start a head with its own defaults
        raise InputError(f"ray.address={address}: leave it at null for a local Ray")
    import ray

    with quiet_driver(), ExitStack() as stack:
        stack.callback(ray.shutdown)
        try:
            with ray_hooks.keeping_its_address():
                ray.init(
                    **_connection(address),
                    job_config=ray_hooks.job_without_working_folder(),
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
        except InputError:
            raise
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(f"ray.address={address}: {error}") from None
        nodes, device = (checked := CheckedNodes())(), config.device
        if device == "auto":
            has_gpu = any(node.gpus for node in nodes)
            device = "cuda" if has_gpu and config.backend != "compiled" else "cpu"
        yield device, checked


def _connection(address: str) -> dict[str, Any]:
    """Return the arguments of `ray.init` that join the head through a node on this machine."""
    if address.startswith("ray://"):
        return {"address": address}
    head = greet(ray_hooks.address_of_auto() if address == "auto" else address, "ray.address")
    if not (hosts := ray_hooks.hosts_of_own_nodes(head.client)):
        raise InputError(
            f"ray.address={address}: this machine ({head.own_host}) has no node of that cluster. "
            f"Start one with `uttt-zero node join={head.address}`, and cpus=0 if it is not to work"
        )
    own_host = head.own_host if head.own_host in hosts else hosts[0]
    return {"address": head.address, "_node_ip_address": own_host}


class CheckedNodes:
    """A callable that returns the live nodes whose uttt-zero code is the same as the driver's.

    A node with other code stops the run from starting. If it joins later, it is left out with a
    warning. Ray itself checks the versions of Ray and Python.
    """

    def __init__(self) -> None:
        self._probes: dict[str, Any] = {}
        self._fits: dict[str, bool] = {}
        self._describe = _describer()
        self._ours = self._describe()
        if faults := self._check(_PROBE_SECONDS)[1]:
            raise InputError("; ".join(faults))

    def __call__(self) -> list[Machine]:
        nodes, faults = self._check(0)
        for fault in faults:
            warnings.warn(f"{fault}. Until then it gets no work")
        return nodes

    def _check(self, seconds: float) -> tuple[list[Machine], list[str]]:
        import ray

        from uttt_zero.runtime.ray_actors import live_nodes, pinned_to

        nodes, faults = live_nodes(), []
        unknown = [node for node in nodes if node.cpus and node.id not in self._fits]
        for node in (node for node in unknown if node.id not in self._probes):
            probe = ray.remote(self._describe).options(num_cpus=0, **pinned_to(node.id))
            self._probes[node.id] = probe.remote()
        for node in unknown:
            try:
                theirs = ray.get(self._probes[node.id], timeout=seconds)
            except ray.exceptions.GetTimeoutError:
                continue
            except ray.exceptions.RayTaskError as error:
                theirs = f"no uttt-zero that works ({error.cause})"
            except ray.exceptions.RayError:  # its worker or its node was lost, so try again
                del self._probes[node.id]
                continue
            self._fits[node.id] = theirs == self._ours
            if theirs != self._ours:
                faults.append(
                    f"the node on {node.host} has {theirs}, and this machine has {self._ours}. "
                    "Install the same there, and start that node again"
                )
        return [node for node in nodes if self._fits.get(node.id)], faults


def _describer() -> Callable[[], str]:
    def describe() -> str:  # nested, so that it is pickled by value and runs under any release
        import hashlib
        from pathlib import Path

        import uttt_zero

        sources = sorted(Path(uttt_zero.__file__).parent.rglob("*.py"))
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
        return f"uttt-zero {uttt_zero.__version__} (code {digest[:8]})"

    return describe
