"""Join the learner's workers by `torch.distributed`. This runs in their Ray actors."""

import os
import time
from collections.abc import Sequence
from datetime import timedelta

import psutil
import ray
from ray.experimental import internal_kv
from torch import distributed
from torch._C._distributed_c10d import Store

from uttt_zero.base.settings import Device


class _RayStore(Store):
    """A store through which workers exchange addresses, kept in Ray's token-protected head.

    torch's own TCPStore would listen on every interface, and ask DNS for its clients' names.
    """

    def __init__(self, group: str) -> None:
        super().__init__()
        self._group = group

    def set(self, key: str, value: str) -> None:
        internal_kv._internal_kv_put(key, value, namespace=self._group)

    def get(self, key: str) -> bytes:
        self.wait([key])
        return internal_kv._internal_kv_get(key, namespace=self._group)

    def check(self, keys: Sequence[str]) -> bool:
        return all(internal_kv._internal_kv_exists(key, namespace=self._group) for key in keys)

    def wait(self, keys: Sequence[str], timeout: timedelta | None = None) -> None:
        """Wait until all `keys` are set.

        No timeout is needed, because the driver ends all the workers if one is lost or stalls.
        """
        while not self.check(keys):
            time.sleep(0.05)


_stores: list[_RayStore] = []  # torch does not keep a store's Python half alive


def join_group(group: str, rank: int, workers: int, device: Device) -> None:
    host = ray.util.get_node_ip_address()
    for name, addresses in psutil.net_if_addrs().items():
        if host in (one.address for one in addresses):  # or the host's name decides
            os.environ.setdefault("GLOO_SOCKET_IFNAME", name.partition(":")[0])
            os.environ.setdefault("NCCL_SOCKET_IFNAME", name.partition(":")[0])
    _stores.append(store := _RayStore(group))
    backend = "nccl" if device == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=workers)
