"""Every use of Ray's private code, which is why its version is bounded.

Ray is imported only within these functions, once its environment variables have been set.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from uttt_zero.base.errors import RunError


@contextmanager
def _replaced(owner: Any, **attributes: Any) -> Iterator[None]:
    if not all(hasattr(owner, name) for name in attributes):
        raise RunError("this version of Ray cannot be kept to loopback: install ray 2.61")
    originals = {name: getattr(owner, name) for name in attributes}
    try:
        for name, value in attributes.items():
            setattr(owner, name, value)
        yield
    finally:
        for name, value in originals.items():
            setattr(owner, name, value)


def without_side_processes() -> AbstractContextManager[None]:
    """Return a context in which a new node starts no API server, autoscaler or log monitor.

    The API server asks cloud metadata addresses who hosts it, and no setting turns that off.
    """
    from ray._private.node import Node

    unwanted = ("start_api_server", "start_monitor", "start_log_monitor")
    return _replaced(Node, **dict.fromkeys(unwanted, lambda *_, **__: None))


def keeping_its_address() -> AbstractContextManager[None]:
    """Return a context in which Ray looks up no route to a DNS server, to replace loopback."""
    from ray._private import ray_constants

    return _replaced(ray_constants, ENABLE_RAY_CLUSTER=False)


def job_without_working_folder() -> Any:
    """Return a job config that keeps the working folder off each actor's `sys.path`.

    Ray would put it first, where a user's file could hide a module of the standard library.
    """
    from ray.job_config import JobConfig

    class Config(JobConfig):
        def _serialize(self) -> Any:
            self._py_driver_sys_path = []
            return super()._serialize()

    return Config()


def token_loader() -> Any:
    from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

    return AuthenticationTokenLoader.instance()


def start_node(is_head: bool, **parameters: Any) -> Any:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    return Node(RayParams(**parameters), head=is_head, shutdown_at_exit=False)


def connect_to_head(host: str, port: int) -> tuple[str, Any, dict[str, str]]:
    """Return the head's address as Ray writes it, a client of it, and its versions."""
    from ray._common.network_utils import build_address  # type: ignore[attr-defined]
    from ray._common.usage.usage_lib import get_cluster_metadata
    from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
    from ray._raylet import GcsClient  # type: ignore[attr-defined]

    ensure_token_if_auth_enabled(create_token_if_missing=False)  # or the client would abort
    client = GcsClient(address=(address := build_address(host, port)))
    return address, client, get_cluster_metadata(client) or {}


def address_of_auto() -> str:
    from ray._private import services

    return services.canonicalize_bootstrap_address("auto") or "auto"


def hosts_of_own_nodes(client: Any) -> list[str]:
    """Return the addresses of the cluster's live nodes that run on this machine."""
    from ray._private import services

    nodes, own = client.get_all_node_info().values(), services.find_node_ids()
    return [n.node_manager_address for n in nodes if n.state == n.ALIVE and n.node_id.hex() in own]
