"""Describe a mistake in a user's own code, with the lines of their files that led to it."""

import inspect
import re
from traceback import FrameSummary, StackSummary, walk_tb
from types import CodeType
from typing import Any

from uttt_zero.base.own.working_folder import is_installed

LIBRARIES = ("uttt_zero", "torch", "numpy", "numba")
named_packages: set[str] = set()  # those that a `_target_` names, which may be installed ones


class UncompilableError(Exception):
    """Numba cannot compile a user's function. The message is whole, with the line at fault."""


def is_own(module: str, file: str) -> bool:
    """Return whether code is the user's, and not ours or a library's."""
    package = module.partition(".")[0]
    is_written = not is_installed(file) and (not file.startswith("<") or module == "__main__")
    return package not in LIBRARIES and (is_written or package in named_packages)


def in_words(error: BaseException, part: Any = None) -> str:
    """Return an error's type and text, and then the user's frames, or else where `part` starts."""
    if isinstance(error, UncompilableError):
        return str(error)
    return _summary(error, str(error)) + (own_frames(error) or definition_of(part))


def uncompilable(error: Exception, function: Any) -> UncompilableError:
    """Return Numba's error with the user's line, which only its message or its own frames know."""
    file, text = (
        function.__code__.co_filename,
        re.sub(r"Failed in nopython mode .*", "", str(error)),
    )
    text = re.sub(r"Record\(.*?;True\)", "Record", re.split(r"\n\s*(?:During:|File )", text)[0])
    local_values = (
        one for frame, _ in walk_tb(error.__traceback__) for one in frame.f_locals.values()
    )
    places: list[Any] = [
        vars(one).get("loc") for one in (*local_values, error) if hasattr(one, "__dict__")
    ]
    lines = [place.line for place in places if getattr(place, "filename", None) == file][-1:]
    frames = _shown([FrameSummary(file, line, function.__name__) for line in lines])
    return UncompilableError(_summary(error, text) + (frames or definition_of(function)))


def _summary(error: BaseException, text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines[:2])}"


def own_frames(error: BaseException) -> str:
    """Return the user's frames as a traceback shows them, each on a new line, or "" if none ran."""
    frames = [
        FrameSummary(file, line, frame.f_code.co_name)
        for frame, line in walk_tb(error.__traceback__)
        if is_own(
            str(frame.f_globals.get("__name__")), file := file_of(frame.f_code, frame.f_globals)
        )
    ]
    cause = error.__cause__
    return _shown(frames) or (own_frames(cause) if cause else "")


def definition_of(part: Any) -> str:
    """Return the first line of a user's function or class as a frame, or "" if it has no file."""
    try:
        if inspect.isfunction(part):
            file, line = file_of(part.__code__, part.__globals__), part.__code__.co_firstlineno
        else:
            file, line = inspect.getfile(part), inspect.getsourcelines(part)[1]
    except (TypeError, OSError):
        return ""
    return _shown([FrameSummary(file, line, part.__name__)] * is_own(part.__module__, file))


def file_of(code: CodeType, its_globals: dict[str, Any]) -> str:
    """Return the file that code came from, which cloudpickle leaves only in its globals."""
    is_sent = code.co_filename == "<dynamic-code>"
    return str(its_globals.get("__file__", code.co_filename)) if is_sent else code.co_filename


def _shown(frames: list[FrameSummary]) -> str:
    return "".join(f"\n{frame.rstrip()}" for frame in StackSummary.from_list(frames).format())
