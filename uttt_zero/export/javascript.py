"""The engine and a net in one file: an ES module with its types, or a bot for CodinGame."""

import base64
import re
import warnings
import zlib
from pathlib import Path

import numpy as np

from uttt_zero import __version__
from uttt_zero.base.errors import InputError, RunError
from uttt_zero.export.bundle import STANDALONE, bundle
from uttt_zero.export.checked import Checked, checked_kernel, write_examples
from uttt_zero.export.destination import types_path
from uttt_zero.export.engine_settings import engine_settings, search_settings
from uttt_zero.export.wasm.net_file import MOST_WEIGHTS, has_kernel
from uttt_zero.model.checkpoint import Checkpoint

VERSION = 1
MOST_CHARACTERS = 100_000  # CodinGame's limit
TRAIN_ONE_THAT_FITS = "uttt-zero train experiment=cpu rules=codingame"
# CJK ideographs: each is one UTF-16 unit, and no editor or normalisation changes it.
_FIRST_CHARACTER, _BITS = 0x4E00, 14
_COMMENT_OR_INDENT = re.compile(r"^\s*(?://.*\n|/\*\*(?:(?!\*/)[\s\S])*\*/\n)?", re.MULTILINE)


def write_module(checkpoint: Checkpoint, path: Path) -> Checked:
    content, difference = _kernel(checkpoint, "js")
    settings = engine_settings(checkpoint)
    del settings["origin"]  # only the page shows it
    code = bundle("module.js", {"SETTINGS": settings, "NET": base64.b64encode(content).decode()})
    path.write_text(_heading(checkpoint, "js") + code, "utf-8")
    types_path(path).write_bytes((STANDALONE / "types.d.ts").read_bytes())
    write_examples(checkpoint, path)
    return Checked(path, difference, is_rounded=True)


def write_bot(checkpoint: Checkpoint, path: Path) -> Checked:
    content, difference = _kernel(checkpoint, "codingame")
    settings = {"search": search_settings("codingame")}
    code = bundle("codingame.js", {"SETTINGS": settings, "NET": _packed(content)})
    text = f'{_heading(checkpoint, "codingame")}"use strict";\n{_COMMENT_OR_INDENT.sub("", code)}'
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"this net makes a bot of {len(text):,} characters, and CodinGame takes "
            f"{MOST_CHARACTERS:,}. Leave checkpoint= out for the shipped net, or train one that "
            f"fits: {TRAIN_ONE_THAT_FITS}"
        )
    if checkpoint.rules != "codingame":
        warnings.warn(f"this net learned rules={checkpoint.rules}, but the bot plays CodinGame's")
    path.write_text(text, "utf-8")
    write_examples(checkpoint, path)
    return Checked(path, difference, is_rounded=True)


def _kernel(checkpoint: Checkpoint, to: str) -> tuple[bytes, float]:
    advice = f"Train one: {TRAIN_ONE_THAT_FITS}" if to == "codingame" else "Use to=onnx or to=web"
    if not has_kernel(checkpoint):
        raise InputError(
            f"to={to} takes a pattern net of up to {MOST_WEIGHTS:,} weights, and this is none. "
            + advice
        )
    try:
        return checked_kernel(checkpoint)
    except RunError as error:
        raise RunError(f"{error}, so it cannot go to={to}. {advice}") from None


def _heading(checkpoint: Checkpoint, to: str) -> str:
    return (
        f"// Ultimate Tic-Tac-Toe, with a net for rules={checkpoint.rules}.\n"
        f"// From `uttt-zero export to={to}`, release {__version__}, format version {VERSION}.\n"
        "// The engine is under the MIT licence.\n"
    )


def _packed(content: bytes) -> str:
    """Compressed, and padded to a whole number of characters. A digit first counts the padding."""
    content = zlib.compress(content, 9)
    padding = -len(content) % (_BITS // 2)
    bits = np.unpackbits(np.frombuffer(content + bytes(padding), np.uint8)).reshape(-1, _BITS)
    codes = _FIRST_CHARACTER + bits @ (1 << np.arange(_BITS)[::-1])
    return str(padding) + "".join(map(chr, codes))
