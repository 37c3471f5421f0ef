"""Read `metrics.jsonl`, and rewind it to a saved state. A damaged line spoils only itself."""

import json
import mmap
import os
import warnings
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from uttt_zero.base.files import write_atomically

_SAMPLED_FROM = 1_000_000  # bytes
_SAMPLED_REPORTS, _LAST_GATES = 300, 200


def read_lines(path: Path) -> list[dict[str, Any]]:
    lines, damaged = _parse(path.read_bytes() if path.exists() else b"")
    if damaged:
        warnings.warn(f"{path} is damaged at line {damaged[0]}: {len(damaged)} left out")
    return lines


def sample_lines(path: Path) -> tuple[list[dict[str, Any]], bool]:
    """Return enough lines to judge a run's health, and whether any of them are damaged.

    A long log is sampled, so that any length takes the same time: evenly spaced reports, the last
    gates and the last rating.
    """
    if not path.exists() or path.stat().st_size < _SAMPLED_FROM:
        content = path.read_bytes() if path.exists() else b""
    else:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as log:
            end = log.rfind(b"\n")
            ends = (end * part // _SAMPLED_REPORTS for part in range(1, _SAMPLED_REPORTS + 1))
            starts = {at for to in ends for at in islice(_starts(log, "progress", to), 1)}
            starts |= {*islice(_starts(log, "gate", end), _LAST_GATES)}
            starts |= {*islice(_starts(log, "rating", end), 1)}
            content = b"".join(log[at : log.find(b"\n", at) + 1] for at in sorted(starts))
    lines, damaged = _parse(content)
    return lines, bool(damaged) or (path.exists() and not lines and path.stat().st_size > 10_000)


def rewind(path: Path, length: int) -> bool:
    """Truncate the log to a saved state's `length`, and return whether it had later lines.

    Lines are measured as they were written, since an editor or git may have changed their endings.
    """
    content = path.read_bytes() if path.exists() else b""
    kept, is_damaged, is_longer = [], False, False
    for text in filter(bytes.strip, content.splitlines()):
        line = _line(text)
        written = (text if line is None else json.dumps(line).encode()) + b"\n"
        if is_longer := (length := length - len(written)) < 0:
            break
        if line is None:
            is_damaged = True
        else:
            kept.append(written)
    if is_damaged:
        write_atomically(copy := damaged_name(path), content)
        warnings.warn(f"{path} has damaged lines, which are left out: {copy.name} has them")
    if (whole := b"".join(kept)) != content or not path.exists():
        write_atomically(path, whole)
    return is_longer


def damaged_name(path: Path) -> Path:
    """Return an unused name for a damaged file, since an earlier copy may still be of use."""
    names = (f"{path.name}{f'.{number}' * (number > 1)}.damaged" for number in count(1))
    return next(free for free in map(path.with_name, names) if not os.path.lexists(free))


def _starts(log: mmap.mmap, kind: str, end: int) -> Iterator[int]:
    """Yield the offsets of the lines of this kind before `end`, the last first."""
    while (end := log.rfind(f'{{"kind": "{kind}"'.encode(), 0, end)) >= 0:
        yield end


def _parse(content: bytes) -> tuple[list[dict[str, Any]], list[int]]:
    """Return the parsed lines, and the numbers of the damaged ones.

    A line without a newline does not count as damaged, because it may still be being written.
    """
    texts = content.splitlines(keepends=True)
    lines = {number: _line(text) for number, text in enumerate(texts, start=1) if text.strip()}
    damaged = [n for n, line in lines.items() if line is None and texts[n - 1].endswith(b"\n")]
    return [line for line in lines.values() if line is not None], damaged


def _line(text: bytes) -> dict[str, Any] | None:
    try:
        line = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return line if isinstance(line, dict) and {"kind", "seconds", "games"} <= line.keys() else None
