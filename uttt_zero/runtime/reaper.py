"""A small process that clears up after a local Ray, even if the driver is killed outright.

Most of Ray dies with the driver, but its agent lingers for minutes, and its folder stays.
"""

import fcntl
import os
import select
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_POLL_SECONDS = 0.5
_PREFIX = "uz-"
_MARK = "uttt-zero.lock"  # says that the folder is ours, and is locked while its run lives


@contextmanager
def scratch_folder(parent: str) -> Iterator[str]:
    """Yield a temporary folder for Ray.

    When the block or this process ends, the Ray that uses the folder is killed, and it is deleted.
    """
    _prune(Path(parent))
    folder = tempfile.mkdtemp(prefix=_PREFIX, dir=parent)
    # The reaper is detached, so that a signal to the driver's process group spares it.
    command = [sys.executable, "-P", __file__, folder]
    with Path(folder, f"{_MARK}.new").open("w") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        Path(mark.name).rename(Path(folder, _MARK))
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
            yield folder


def _prune(parent: Path) -> None:
    """Delete the folders of earlier runs whose reaper died too, as when a whole job is killed."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # the folder has no lock file, or a live run holds the lock
            if folder.lstat().st_uid == os.getuid():
                with (folder / _MARK).open("r+") as mark:
                    fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)


def _reap(folder: str) -> None:
    me = psutil.Process()
    driver, family = psutil.Process(me.ppid()), set[psutil.Process]()
    # The pipe becomes readable when the driver's end of it closes.
    while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
        with suppress(psutil.NoSuchProcess):
            # Take only Ray's processes, because a user's callback may have started others.
            rays = [child for child in driver.children() if _names(child, folder)]
            theirs = [process for ray in rays for process in ray.children(recursive=True)]
            family = {process for process in (*family, *rays, *theirs) if process.is_running()}
    # A process that started since the last poll is found by the folder in its arguments.
    family |= {process for process in psutil.process_iter() if _names(process, folder)}
    for process in family - {me}:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    shutil.rmtree(folder, ignore_errors=True)


def _names(process: psutil.Process, folder: str) -> bool:
    try:
        return any(f"{folder}/" in word for word in process.cmdline())
    except psutil.Error:
        return False


if __name__ == "__main__":
    _reap(sys.argv[1])
