"""Import the user's code from the working folder, and let no library import from there.

On `sys.path`, even in the last place, the folder would answer a library that merely tries whether
`pandas` or `winreg` exists, and the user's file of that name would run. `python -c` and
`python -m` look there first, so the processes that libraries start are told not to.
"""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from traceback import walk_stack
from typing import Any

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")

opened: list[str] = []
_VARIABLE, _OUR_VALUE = "PYTHONSAFEPATH", "uttt-zero"


class _Finder:
    """An import finder for the opened folders. It runs last, so that no file hides a library."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        frames = (frame for frame, _ in walk_stack(sys._getframe(1)))
        asker = next(f for f in frames if not f.f_code.co_filename.startswith("<frozen importlib"))
        # `import_module` is how a library loads what the user has named to it.
        is_named = asker.f_globals.get("__name__") in ("importlib", "uttt_zero.base.own.code")
        may_import = is_named or not is_installed(asker.f_code.co_filename)
        return PathFinder.find_spec(name, opened) if may_import and path is None else None


def open_folders(folders: Iterable[str] = ()) -> None:
    """Make the working folder, and `folders`, places to import the user's code from."""
    opened[:] = dict.fromkeys([str(Path.cwd()), *folders, *opened])
    if _Finder not in sys.meta_path:
        sys.meta_path.append(_Finder)
    invalidate_caches()


def is_installed(file: str) -> bool:
    is_in_packages = "/site-packages/" in file or "/dist-packages/" in file
    return is_in_packages or file.startswith((_STANDARD_LIBRARY, "<frozen"))


@contextmanager
def python_ignoring_working_folder() -> Iterator[None]:
    """Keep the working folder off `sys.path` in Python processes that this block starts.

    Each such process should call `restore_safe_path`.
    """
    os.environ.setdefault(_VARIABLE, _OUR_VALUE)
    try:
        yield
    finally:
        restore_safe_path()


def restore_safe_path() -> None:
    """Unset PYTHONSAFEPATH if uttt-zero set it.

    A user's own program, such as an engine, may need to import the files beside it.
    """
    if os.environ.get(_VARIABLE) == _OUR_VALUE:
        del os.environ[_VARIABLE]
