"""The static site: the page, the net, and the manifest that names them."""

import hashlib
import json
import shutil
import warnings
from pathlib import Path
from typing import Any

from uttt_zero.base.errors import RunError
from uttt_zero.base.settings import Rules
from uttt_zero.export import web_runtime
from uttt_zero.export.bundle import STANDALONE, WEB
from uttt_zero.export.checked import Checked, checked_kernel, write_checked, write_examples
from uttt_zero.export.engine_settings import engine_settings
from uttt_zero.export.site_files import KERNEL_FILE, ONNX_FILE, SITE_MANIFEST
from uttt_zero.export.wasm.net_file import has_kernel
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.players.book import Book, by_name, open_book

VERSION = 2
SERVICE_WORKER = "service-worker.js"


def write_site(checkpoint: Checkpoint, folder: Path, cdn: bool, book: Book | None) -> Checked:
    """Fill an empty folder."""
    runtime: dict[str, Any] = {"script": None, "binary": None}
    if not (net := _write_kernel(checkpoint, folder / KERNEL_FILE)):
        runtime = _provide_runtime(folder, cdn)
        net = write_checked(checkpoint, "web", folder / ONNX_FILE)
    for source in set(WEB.rglob("*.*")) - set(STANDALONE.iterdir()):
        target = folder / source.relative_to(WEB)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)  # without the modes of a read-only install

    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest = {
        "version": VERSION,
        **engine_settings(checkpoint),
        "book": by_name(book.with_images()) if book else None,
        "net": {"url": net.path.name, "bytes": net.path.stat().st_size},
        **runtime,
        "files": [path.relative_to(folder).as_posix() for path in paths],
    }
    (folder / SITE_MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")
    _stamp(folder / SERVICE_WORKER, [*paths, folder / SITE_MANIFEST])
    return net


def site_book(source: str | bool | None, checkpoint: str, rules: Rules) -> Book | None:
    """Unless it is named, the shipped book goes only with the net that made it."""
    return open_book(checkpoint in ("net", f"net-{rules}") if source is None else source, rules)


def _stamp(service_worker: Path, paths: list[Path]) -> None:
    """A browser renews its offline copy only when this one file changes."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
    with service_worker.open("a") as file:
        file.write(f"// {digest}\n")


def _write_kernel(checkpoint: Checkpoint, path: Path) -> Checked | None:
    """None for a net that needs ONNX Runtime."""
    if not has_kernel(checkpoint):
        return None
    try:
        content, difference = checked_kernel(checkpoint)
    except RunError as error:
        warnings.warn(f"{error}, so the page will run it in float32, on ONNX Runtime")
        return None
    path.write_bytes(content)
    write_examples(checkpoint, path)
    return Checked(path, difference, is_rounded=True)


def _provide_runtime(folder: Path, cdn: bool) -> dict[str, Any]:
    """Returns where the page finds it."""
    tarball = None if cdn else web_runtime.runtime_tarball()
    if tarball:
        web_runtime.copy_runtime(tarball, folder / "runtime")
    elif not cdn:
        warnings.warn(
            f"npm was not found, so the page will load its runtime from {web_runtime.CDN}"
        )
    home = "runtime/" if tarball else web_runtime.CDN
    return {
        "script": home + web_runtime.SCRIPT,
        "binary": {"url": home + web_runtime.BINARY, "bytes": web_runtime.BINARY_BYTES},
    }
