"""Where an export goes, and which format a file's name implies.

An export is built in a temporary folder, so that one that fails its check replaces nothing.
"""

import mimetypes
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from uttt_zero.base.errors import InputError
from uttt_zero.base.files import claim
from uttt_zero.export.page import is_site

Target = Literal["onnx", "pt2", "safetensors", "web", "js", "codingame"]

# Each format's usual ending comes first. Node treats a .js file as a module only where a
# package.json says so.
ENDINGS: dict[Target, tuple[str, ...]] = {
    "onnx": (".onnx",),
    "pt2": (".pt2",),
    "safetensors": (".safetensors",),
    "js": (".mjs", ".js"),
    "codingame": (".js", ".cjs"),
}


def target_for(file: Path, to: Target | None) -> Target:
    ending = file.suffix.lower()
    named = [target for target, endings in ENDINGS.items() if ending in endings]
    if to is None and len(named) > 1:
        raise InputError(f"out={file} needs " + " or ".join(f"to={target}" for target in named))
    if to is None and ending and not named:
        known = ", ".join(dict.fromkeys(endings[0] for endings in ENDINGS.values()))
        raise InputError(
            f"out={file} ends in {ending}, which names no format: those are {known}. "
            "A folder ends in /"
        )
    if to is None:
        return named[0] if named else "onnx"
    if to not in named and (named or _misleads(ending, to)):
        wanted = "a folder" if to == "web" else " or ".join(ENDINGS[to])
        raise InputError(f"out={file} ends in {ending or 'nothing'}, but to={to} writes {wanted}")
    return to


def _misleads(ending: str, to: Target) -> bool:
    """Return whether a file ending suggests another format than `to`.

    Unknown endings may pass: binary files have names like `model.bin` or `net-1.2`, and sites are
    named after domains.
    """
    if to == "web":
        return ending in (".html", ".htm", ".py", ".zip")
    if to in ("js", "codingame"):
        return True
    kind = mimetypes.MimeTypes().types_map[True].get(ending)  # Python's own table, not the system's
    return kind not in (None, "application/octet-stream") or ending in _OTHERS


# These are endings of programs and nets that Python's table of MIME types lacks.
_OTHERS = {".cpp", ".cc", ".cs", ".go", ".java", ".rs", ".ts", ".tflite", ".mlmodel", ".npz"}


def examples_path(net_file: Path) -> Path:
    return net_file.with_name(f"{net_file.name}.examples.json")


def types_path(module: Path) -> Path:
    """Return the path at which TypeScript looks for a module's type declarations."""
    return module.with_suffix(".d.mts" if module.suffix.lower() == ".mjs" else ".d.ts")


def check_free(out: Path, source: Path, to: Target, overwrite: bool) -> None:
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError(f"out={out} is the checkpoint itself")
    if to != "web":
        paths = [out, examples_path(out), *([types_path(out)] if to == "js" else [])]
        taken = [path for path in paths if path.exists()]
    elif is_site(out):
        taken = [out]
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"out={out} is neither an empty folder nor an exported site")
    else:
        taken = []
    if taken and not overwrite:
        raise InputError(f"{taken[0]} already exists: add overwrite=true, or name another out=")


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Yield an empty temporary folder, whose files move into `folder` if the block succeeds."""
    is_new = not folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".export-", dir=folder)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    with scratch as name:
        try:
            yield Path(name)
        except BaseException:
            if is_new:
                scratch.cleanup()
                with suppress(OSError):
                    folder.rmdir()
            raise
        files = sorted(path for path in Path(name).rglob("*") if path.is_file())
        targets = [folder / path.relative_to(name) for path in files]
        if not overwrite and (taken := next(filter(Path.exists, targets), None)):
            raise InputError(
                f"{taken} has appeared meanwhile: add overwrite=true, or name another out="
            )
        for path, target in zip(files, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            if not overwrite:
                claim(target)
            path.replace(target)
