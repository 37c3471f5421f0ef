"""Check a cluster's head before joining it. Ray itself would retry for a minute, or say little."""

import platform
import socket
from typing import Any, NamedTuple

from uttt_zero import __version__
from uttt_zero.base.errors import InputError
from uttt_zero.runtime.ray_hooks import connect_to_head

TOKEN_FILE = "~/.ray/auth_token"
VERSION_KEY = b"uttt-zero version"  # in Ray's key-value store, if `node` started the head
_SECONDS = 5


class Head(NamedTuple):
    address: str  # IP:port, with any host name resolved
    own_host: str  # this machine's address on the route to the head
    client: Any


def split_address(address: str, key: str) -> tuple[str, int]:
    host, _, port = address.strip().rpartition(":")
    if not (host and port.isdecimal() and 0 < int(port) < 2**16) or "/" in host:
        raise InputError(f"{key}={address}: should be HOST:PORT, as in 10.0.0.1:6379")
    return host.strip("[]"), int(port)


def greet(address: str, key: str) -> Head:
    """Connect to a cluster's head, and refuse it if unreachable or its token or versions differ."""
    import ray

    host, port = split_address(address, key)
    try:
        with socket.create_connection((host, port), _SECONDS) as connection:
            own_host, resolved = connection.getsockname()[0], connection.getpeername()[0]
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"{key}={address}: {host} does not answer on port {port} "
            f"({getattr(error, 'strerror', None) or error}). Is `uttt-zero node` running there, "
            "and does its firewall let this machine in?"
        ) from None
    try:
        head, client, theirs = connect_to_head(resolved, port)
        release = client.internal_kv_get(VERSION_KEY, None, _SECONDS)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"{key}={address}: the head on {host} refuses this machine ({own_host}), whose token "
            f"is wrong or missing. Put the head's token in RAY_AUTH_TOKEN, or in {TOKEN_FILE}"
        ) from None
    except ray.exceptions.RayError:
        raise InputError(f"{key}={address}: what answers on {host} is not Ray's head") from None
    for name, its, ours in (
        ("Ray", theirs.get("ray_version"), ray.__version__),
        ("Python", theirs.get("python_version"), platform.python_version()),
        ("uttt-zero", release and release.decode(), __version__),
    ):
        if its and its != ours:
            raise InputError(
                f"{key}={address}: the head on {host} has {name} {its}, and this machine "
                f"({own_host}) has {ours}. Install the same version on both"
            )
    return Head(head, own_host, client)
