"""Find the missing and truncated files of a run. This reads only headers, and changes nothing."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import Outline, read_outline
from uttt_zero.training.store.run_folder import RunFolder
from uttt_zero.training.store.stored_config import read_config

_EVENT_FRAME = 16  # TensorBoard's bytes around an event: its length, and two checksums


class Damage(NamedTuple):
    path: Path
    text: str


def find_damage(folder: RunFolder, newest: int | None = None) -> list[Damage]:
    """Return the damage in a run's folder.

    `newest` limits the check to that many files of each kind, so that a long run takes no longer.
    """
    # Read the state first, because a live run writes it after all the files that it relies on.
    state = folder.newest_state_outline()
    header = state.header if state else {}
    states, nets = folder.state_files(), folder.checkpoint_files()
    checked = [*states.values(), *list(nets.values())[-newest if newest else None :]]
    outlines = map(_outline, [*checked, folder.champion])
    found = [*_settings(folder), *(one for one in outlines if isinstance(one, Damage))]
    if not folder.champion.exists():
        found.append(_missing(folder.champion))
    if len(states) == 1 and 0 not in states:
        found.append(Damage(folder.state(0).parent, f"{folder.path} lacks one of its two states"))
    step = header.get("nets", {}).get("champion", {}).get("origin", {}).get("step")
    if step is not None and step not in nets:
        found.append(_missing(folder.checkpoint(step)))
    found += _games(folder, header.get("counters", {}), newest)
    if logged := header.get("metrics_bytes"):
        found += _logs(folder, logged, is_thorough=newest is None)
    return found


def charts_are_whole(folder: RunFolder) -> bool:
    return any(folder.tensorboard.glob("*tfevents*")) and all(map(_ends_whole, folder.charts()))


def _missing(path: Path) -> Damage:
    return Damage(path, f"{path} is missing")


def _settings(folder: RunFolder) -> Iterator[Damage]:
    try:
        folder.read_manifest()
    except InputError as error:
        yield Damage(folder.manifest, str(error))
    try:
        if damage := read_config(folder).damage:
            yield Damage(folder.config, damage)
    except InputError as error:
        yield Damage(folder.config, str(error))


def _outline(path: Path) -> Outline | Damage | None:
    try:
        return read_outline(path)
    except InputError as error:
        return Damage(path, str(error))
    except FileNotFoundError:  # a live run has just pruned it
        return None


def _games(folder: RunFolder, counters: dict[str, Any], newest: int | None) -> Iterator[Damage]:
    files, gaps, count = folder.games_files(newest), [], counters.get("games", 0)
    may_start_late = len(files) == newest or _is_near_limit(folder, files.values())
    expected: int | None = (
        None if files and may_start_late else counters.get("first_stored_game", 0)
    )
    for first, path in files.items():
        if expected is not None and first > expected:
            gaps.append((expected, first))
        if isinstance(found := _outline(path), Damage):
            yield found
        sizes = found.shapes.get("lengths") if isinstance(found, Outline) else None
        expected = first + sizes[0] if sizes else None
    if expected is not None and count > expected:
        gaps.append((expected, count))
    if gaps:
        spans = ", ".join(f"{start:,} to {stop - 1:,}" for start, stop in gaps[:3])
        home = folder.games(0).parent
        yield Damage(home, f"{home} lacks games {spans}{' and more' * (len(gaps) > 3)}")


def _is_near_limit(folder: RunFolder, files: Iterable[Path]) -> bool:
    """Return whether the games are near `keep.games_gb`, so that pruning may explain lost ones."""
    try:
        keep: Any = read_config(folder).settings["keep"]
        return sum(path.stat().st_size for path in files) > keep["games_gb"] * 1e9 / 2
    except (InputError, FileNotFoundError):
        return True
    except (KeyError, TypeError):  # the run has no limit
        return False


def _logs(folder: RunFolder, logged: int, is_thorough: bool) -> Iterator[Damage]:
    if not folder.metrics.exists():
        yield _missing(folder.metrics)
    elif (size := folder.metrics_bytes()) < logged - 1:  # an editor may drop the last line's end
        text = f"{folder.metrics} is cut short (it has {size:,} of {logged:,} bytes)"
        yield Damage(folder.metrics, text)
    has_charts = any(path.stat().st_size for path in folder.tensorboard.glob("*tfevents*"))
    if not (charts_are_whole(folder) if is_thorough else has_charts):
        yield Damage(folder.tensorboard, f"the charts in {folder.tensorboard} are not whole")


def _ends_whole(events: Path) -> bool:
    size = events.stat().st_size
    with events.open("rb") as file:
        while len(length := file.read(8)) == 8 and (n := int.from_bytes(length, "little")) < size:
            file.seek(n + _EVENT_FRAME - 8, os.SEEK_CUR)
        return not length and file.tell() == size > 0
