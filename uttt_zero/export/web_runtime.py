"""onnxruntime-web: one pinned version, fetched once with npm and checked on every use."""

import base64
import hashlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path

from uttt_zero.base.errors import RunError
from uttt_zero.base.files import write_atomically

PACKAGE = "onnxruntime-web@1.31.1"
TARBALL_SHA512 = (
    "5GeH+bWQ+HxM10z7erGlsWqryrwMbSvm/1tkIsKTT48g0fI19VXVVC435t4t7VsPdSQeS7NmuZPXrQ73k82URw=="
)
SCRIPT = "ort.wasm.bundle.min.mjs"
BINARY = "ort-wasm-simd-threaded.wasm"
BINARY_BYTES = 14_848_852  # for the progress bar: a host that compresses it does not say
CDN = f"https://cdn.jsdelivr.net/npm/{PACKAGE}/dist/"

_SHA256 = {
    SCRIPT: "51bd7168175767324ab0acfcfc4ca94a096a3826e3ebac9ccc4f195eb865f8dd",
    BINARY: "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
}
_NPM_SECONDS = 300
_OR_CDN = "With cdn=true the page loads it from a public CDN instead."


def runtime_tarball() -> bytes | None:
    """Return the runtime's npm tarball, or None if it is not cached and there is no npm."""
    cached = user_cache_path("uttt-zero") / f"{PACKAGE}.tgz"
    if cached.is_file() and _is_genuine(content := cached.read_bytes()):
        return content
    if not (npm := shutil.which("npm")):
        return None
    print(f"Fetching {PACKAGE} with npm. This happens once, and is cached.", file=sys.stderr)
    content = _fetch(npm)
    if not _is_genuine(content):
        raise RunError(f"the {PACKAGE} that npm fetched does not have the pinned checksum")
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cached, content)
    except OSError as error:
        warnings.warn(f"{PACKAGE} cannot be cached in {cached.parent} ({error.strerror})")
    return content


def copy_if_genuine(source: Path, folder: Path) -> None:
    """Copy a site's own runtime, which spares a download, but only if it is the pinned one."""
    paths = [source / name for name in _SHA256]
    if all(path.is_file() and path.stat().st_size <= BINARY_BYTES for path in paths):
        contents = {path.name: path.read_bytes() for path in paths}
        if {name: hashlib.sha256(one).hexdigest() for name, one in contents.items()} == _SHA256:
            folder.mkdir()
            for name, content in contents.items():
                (folder / name).write_bytes(content)


def copy_runtime(tarball: bytes, folder: Path) -> None:
    folder.mkdir()
    with tarfile.open(fileobj=io.BytesIO(tarball)) as archive:
        for name in (SCRIPT, BINARY):
            member = archive.extractfile(f"package/dist/{name}")
            assert member is not None
            (folder / name).write_bytes(member.read())
    # The npm package has no licence file. The same project's Python package has.
    for name in ("LICENSE", "ThirdPartyNotices.txt"):
        (folder / name).write_bytes((files("onnxruntime") / name).read_bytes())


def _is_genuine(content: bytes) -> bool:
    return hashlib.sha512(content).digest() == base64.b64decode(TARBALL_SHA512)


def _fetch(npm: str) -> bytes:
    command = [npm, "pack", PACKAGE, "--ignore-scripts", "--loglevel=error", "--fetch-retries=0"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=_NPM_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"npm did not fetch {PACKAGE} in {_NPM_SECONDS} s. {_OR_CDN}") from None
        packed = list(Path(folder).glob("*.tgz"))
        if done.returncode or not packed:
            cause = done.stderr.strip().partition("\n")[0]
            raise RunError(f"npm could not fetch {PACKAGE} ({cause}). {_OR_CDN}")
        return packed[0].read_bytes()
