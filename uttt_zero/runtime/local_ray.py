"""Start a private Ray instance, which contacts nothing that it is not told to.

Left to its defaults, a Ray head listens on the LAN address, looks up a route to a public DNS
server, and asks cloud metadata addresses who hosts it, even with usage statistics off.
"""

import logging
import os
import resource
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from uttt_zero.base.errors import RunError
from uttt_zero.base.process import variables_set
from uttt_zero.runtime import ray_hooks
from uttt_zero.runtime.reaper import scratch_folder

_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # a node with no address stays on loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    "RAY_AUTH_MODE": "token",
}
_QUIET = {
    "RAY_COLOR_PREFIX": "0",  # Ray would write colour codes even to a log file
    "RAY_IGNORE_UNHANDLED_ERRORS": "1",  # they come from pending calls to a replaced actor
}
_DEFAULTS = _QUIET | {
    "RAY_worker_niceness": "0",  # at Ray's 15, anything else on the machine would starve a run
    "RAY_ROTATION_MAX_BYTES": str(5 * 2**20),  # for each log; Ray would keep 3 GB
    "RAY_ROTATION_BACKUP_COUNT": "1",
}
_OBJECT_STORE_BYTES = 256 * 2**20
NODE_ARGUMENTS: dict[str, Any] = {
    "include_dashboard": False,
    "resources": {"TPU": 0},  # or Ray asks a metadata address whether there is one
    "object_store_memory": _OBJECT_STORE_BYTES,
}
_LONGEST_TEMP_PARENT = 25  # Ray's socket paths must fit in about 100 bytes
_has_imported_ray = False


def loopback_only() -> AbstractContextManager[None]:
    """Return a context in which a new node listens on loopback and has a fresh, secret token."""
    return keeping_to_itself(RAY_AUTH_TOKEN=secrets.token_hex(32))


def quiet_driver() -> AbstractContextManager[None]:
    return variables_set(_unless_set(_QUIET))


@contextmanager
def keeping_to_itself(**variables: str) -> Iterator[None]:
    """Import Ray so that a node started in this block looks up no address, and wants a token."""
    global _has_imported_ray
    is_set = all(os.environ.get(name) == value for name, value in _ENVIRONMENT.items())
    if "ray" in sys.modules and not (_has_imported_ray or is_set):
        raise RunError("Ray was imported before it could be kept to loopback: set ray.address")
    with variables_set(_unless_set(_DEFAULTS) | _ENVIRONMENT | variables):
        (forget_token := ray_hooks.token_loader().reset_cache)()
        _has_imported_ray = True
        try:
            with ray_hooks.without_side_processes():
                yield
        finally:
            forget_token()


def _unless_set(defaults: dict[str, str]) -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def ray_folder() -> AbstractContextManager[str]:
    """Return a context with a temporary folder for a node, whose processes end with the block."""
    size_limit, needed = resource.getrlimit(resource.RLIMIT_FSIZE)[0], 2 * _OBJECT_STORE_BYTES
    if 0 <= size_limit < needed:  # Ray would abort, after a minute or so
        raise RunError(
            f"Ray needs a file of up to {needed:,} bytes, and the file-size limit is "
            f"{size_limit:,}: raise `ulimit -f`, or set runtime=inline"
        )
    parent = tempfile.gettempdir()
    return scratch_folder(parent if len(os.fsencode(parent)) <= _LONGEST_TEMP_PARENT else "/tmp")


@contextmanager
def local_ray(cpus: int, gpus: int) -> Iterator[None]:
    with ray_folder() as folder, loopback_only():
        import ray

        try:
            ray.init(
                address="local",
                job_config=ray_hooks.job_without_working_folder(),
                num_cpus=cpus,
                num_gpus=gpus,
                logging_level=logging.ERROR,
                log_to_driver=False,
                _temp_dir=folder,
                **NODE_ARGUMENTS,
            )
            yield
        finally:
            ray.shutdown(wait_for_processes=True)
