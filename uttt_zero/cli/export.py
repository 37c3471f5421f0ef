"""`uttt-zero export`."""

import json
import sys
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from uttt_zero.cli.compose import Job
from uttt_zero.cli.output import command_line
from uttt_zero.errors import InputError
from uttt_zero.export.destination import NET_FILE, check_free, examples_path, staged
from uttt_zero.files import find_checkpoint, user_path
from uttt_zero.settings import Format, Rules, Settings

FileFormat = Literal["onnx", "pt2", "safetensors"]
DEFAULT_PARENT = Path("exports")


class ExportConfig(Settings):
    checkpoint: str
    rules: Rules | None
    to: Literal[FileFormat, "web"] | None
    out: str | None
    overwrite: bool
    cdn: bool
    format: Format


class Export(NamedTuple):
    config: ExportConfig
    source: Path
    to: str
    out: Path


def parse(job: Job) -> Export:
    config = job.typed(ExportConfig)
    source = find_checkpoint(config.checkpoint, config.rules or "standard")
    out = user_path(config.out or DEFAULT_PARENT)
    if not source.is_file():
        raise InputError(f"checkpoint={config.checkpoint}: no such checkpoint, run or shipped net")
    suffix = out.suffix.lower().removeprefix(".")
    implied = suffix if suffix in get_args(FileFormat) and not out.is_dir() else None
    to = config.to or implied or "onnx"
    if implied not in (None, to):
        raise InputError(f"out={out} ends in .{suffix}, but to={to}")
    named = user_path(config.checkpoint).resolve()
    name = named.name if named.is_dir() else named.stem
    if to == "web":
        out = out if config.out else out / f"{name}-web"
    elif not config.out or config.out.endswith("/") or out.is_dir():
        out /= f"{name}.{to}"
    check_free(out, source, to == "web", config.overwrite)
    return Export(config, source, to, out)


def run(export: Export) -> None:
    # After parsing, so that a mistyped setting does not wait for torch.
    from uttt_zero.export.checked import BATCH_SIZES, write_checked
    from uttt_zero.export.site import write_site
    from uttt_zero.model.checkpoint import load_for_rules

    config, source, to, out = export
    checkpoint = load_for_rules(config.checkpoint, config.rules)
    # Again, as a sweep's earlier job may have been here.
    check_free(out, source, to == "web", config.overwrite)
    print(f"Exporting {config.checkpoint} to {to}", file=sys.stderr)
    if to == "web":
        examples = examples_path(out / NET_FILE)
        with staged(out) as folder:
            error = write_site(checkpoint, folder, config.cdn)
    else:
        examples = examples_path(out)
        with staged(out.parent) as folder:
            error = write_checked(checkpoint, to, folder / out.name, folder / examples.name)

    if config.format == "json":
        paths = {"out": str(out), "examples": str(examples)}
        checks = {"batch_sizes": BATCH_SIZES, "difference": error}
        print(json.dumps({"to": to, **paths, "rules": checkpoint.rules, **checks}))
        return
    print(f"Wrote     {out}, for rules={checkpoint.rules}")
    print(f"Checked   within {error:.1g} of torch, in batches of {str(BATCH_SIZES)[1:-1]}")
    print(f"Examples  {examples}")
    if to == "web":
        print(f"Open it:  {command_line('uttt-zero', 'serve', f'checkpoint={out}')}")
