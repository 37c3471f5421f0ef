"""One machine's part of a cluster: a Ray node with a token, on a given address and ports."""

import random
import resource
import socket
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt

from uttt_zero import __version__
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.base.hardware import usable_cpus, usable_memory
from uttt_zero.base.settings import Settings
from uttt_zero.inference.cards import find_driver
from uttt_zero.inference.devices import resolve_device, usable_cards
from uttt_zero.runtime.handshake import VERSION_KEY, greet, split_address
from uttt_zero.runtime.local_ray import NODE_ARGUMENTS, keeping_to_itself, ray_folder
from uttt_zero.runtime.ray_hooks import start_node, token_loader

DEFAULT_PORT = 6379
PORTS = 1000  # the head's port, then ports for Ray's services, then for its workers
_SERVICE_PORTS = 100
_OPEN_FILES = 65_536
_SERVICES = (
    *("node_manager", "object_manager", "runtime_env_agent"),
    *("metrics_agent", "metrics_export", "dashboard_agent_listen"),
)
_ANY_RANGE = range(20_000, 31_000)  # below the ports that Linux gives to outgoing connections


class NodeConfig(Settings):
    host: str | None
    join: str | None
    port: Annotated[int, Field(ge=0, le=2**16 - PORTS)] | None
    cpus: NonNegativeInt | None
    device: Literal["auto", "cpu", "cuda"]

    def check(self) -> None:
        if not (self.host or self.join):
            raise ValueError("give host=ADDRESS on the first machine, or join=ADDRESS:PORT")
        if self.port and self.port < 1024:
            raise ValueError("port should be 0, or at least 1024")
        if (self.cpus or 0) > usable_cpus():
            raise ValueError(f"cpus={self.cpus}, but there are only {usable_cpus()} cores")


@dataclass(frozen=True)
class RunningNode:
    host: str
    first_port: int
    cpus: int
    cards: list[str]  # their names
    head: str  # the head's address and port
    token: str
    processes: Any  # Ray's own `Node`

    def watch(self) -> None:
        """Wait until one of Ray's processes ends, which they do only on a fault."""
        while not (ended := self.processes.dead_processes()):
            time.sleep(0.5)
        cause = "" if self.processes.head else f", as it does when the head at {self.head} is lost"
        raise RunError(f"Ray's {ended[0][0]} on {self.host} has ended{cause}: start the node again")


@contextmanager
def running_node(config: NodeConfig, start: AbstractContextManager[Any]) -> Iterator[RunningNode]:
    """Run a Ray node during this block. The context `start` is active while the node starts up."""
    host = config.host and _own_address(config.host)
    with ExitStack() as stack:
        with start:
            cards = _cards_offered(config)
            _allow_open_files()
            folder = stack.enter_context(ray_folder())
            stack.enter_context(keeping_to_itself())
            node = _start(config, host, cards, folder)
            stack.callback(node.processes.kill_all_processes, False, allow_graceful=True)
        yield node


def _cards_offered(config: NodeConfig) -> list[str]:
    """Return the names of the usable cards. Warn of others, or refuse them under `device=cuda`."""
    driver = find_driver()
    is_wanted = config.device == "cuda" or driver.cards or driver.fault  # or torch need not load
    if config.cpus == 0 or not is_wanted or resolve_device(config.device) == "cpu":
        return []
    names = {card.id: card.name for card in driver.cards}
    return [names.get(card, f"card {card}") for card in usable_cards()]


def _allow_open_files() -> None:
    """Raise the limit on open files, as `ray.init` would: each worker takes several sockets."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError):  # macOS may have a lower limit than it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _start(config: NodeConfig, host: str | None, cards: list[str], folder: str) -> RunningNode:
    tokens, head = token_loader(), None
    if config.join:
        head = greet(config.join, "join")
        host, port = host or head.own_host, split_address(head.address, "join")[1]
    else:
        tokens.create_token_if_missing()
        port = DEFAULT_PORT
    assert host
    if (port := port if config.port is None else config.port) == 0:
        [port] = _free_ports(host, _ANY_RANGE, 1)
    if not (head or _is_free(host, port)):
        raise InputError(f"port {port} of {host} is in use: stop that head, or set another port=")
    services = _free_ports(host, range(port + 1, port + _SERVICE_PORTS), len(_SERVICES))
    cpus = usable_cpus() if config.cpus is None else config.cpus
    settings: dict[str, Any] = {f"{n}_port": p for n, p in zip(_SERVICES, services, strict=True)}
    settings |= {"gcs_address": head.address} if head else {"gcs_server_port": port}
    settings |= {"min_worker_port": port + _SERVICE_PORTS, "node_ip_address": host}
    settings |= {"max_worker_port": min(port + PORTS, 2**16) - 1, "temp_dir": folder}
    settings |= {"num_cpus": cpus, "num_gpus": len(cards), "memory": usable_memory()}
    try:
        node = start_node(not head, **settings | NODE_ARGUMENTS)
    except Exception as error:  # Ray raises plain ones too
        raise RunError(f"Ray did not start on {host}: {str(error)[:500]}") from None
    if not head:
        node.get_gcs_client().internal_kv_put(VERSION_KEY, __version__.encode(), True, None)
    token = tokens.get_raw_token()
    return RunningNode(host, port, cpus, cards, node.address, token, node)


def _own_address(host: str) -> str:
    if ":" in host:
        raise InputError(f"host={host}: should be an IPv4 address or a name, with no port")
    try:
        address = socket.gethostbyname(host)
    except (OSError, UnicodeError):
        raise InputError(f"host={host}: no address of that name is known") from None
    if address == "0.0.0.0" or not _is_free(address, 0):
        raise InputError(f"host={host} is not one of this machine's addresses")
    if address.startswith("127.") and host not in ("localhost", address):
        raise InputError(f"host={host} means {address} here, which no other machine can reach")
    return address


def _free_ports(host: str, among: range, count: int) -> list[int]:
    """Return `count` free ports, at random, so that nodes starting together seldom collide."""
    shuffled = (port for port in random.sample(among, len(among)) if _is_free(host, port))
    if len(ports := list(islice(shuffled, count))) < count:
        raise InputError(f"ports {among[0]} to {among[-1]} of {host} are in use: set another port=")
    return ports


def _is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port)).close()
    except OSError:
        return False
    return True
