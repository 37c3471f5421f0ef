"""What a user's program can see of a release, by the public API and the commands alone.

To add a release to `tests/data/releases/`, run `python survey.py FOLDER` in its checkout.
"""

import contextlib
import hashlib
import inspect
import io
import json
import re
import sys
import tempfile
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import torch
import yaml

import uttt_zero

COMMANDS = ["train", "status", "arena", "play", "analyze", "engine", "export", "serve", "bench"]
COMMANDS += ["compare", "tune", "book", "label", "ladder", "evaluate", "node"]
SMALL_RUN = """experiment=smoke runtime=inline device=cpu budget.minutes=null budget.games=40
    selfplay.games=16 gate.max_games=8 rating.games=4 rating.anchor_games=4 evaluator.simulations=2
    model.width=8 model.features=2 model.encoder_width=4 model.encoder_depth=2"""
MOVES = "e5 d6 a7"
ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def command(*words):
    [script] = entry_points(group="console_scripts", name="uttt-zero")
    with (
        mock.patch.object(sys, "argv", ["uttt-zero", *map(str, words)]),
        mock.patch("signal.signal"),
        contextlib.redirect_stdout(io.StringIO()) as output,
    ):
        script.load()()
    return output.getvalue()


def answer(*words):
    return json.loads(command(*words, "format=json"))


def fields(value, path):
    """The dotted name of everything in nested dicts and lists."""
    if isinstance(value, list):
        return {name for item in value for name in fields(item, path)} | {path}
    items = value.items() if isinstance(value, dict) else ()
    return {name for key, item in items for name in fields(item, f"{path}.{key}")} | {path}


def interface(scratch):
    """Each name, argument, config key and JSON field."""
    names = set()
    for name in uttt_zero.__all__:
        thing = getattr(uttt_zero, name)
        members = getattr(thing, "__all__", vars(thing))
        names |= {name, *(f"{name}.{member}" for member in members if member[0] != "_")}
        if inspect.isfunction(thing):
            for place, one in enumerate(inspect.signature(thing).parameters.values()):
                where = "keyword" if one.kind == one.KEYWORD_ONLY else place
                default = "" if one.default is one.empty else f"={one.default!r}"
                names.add(f"{name}({where}: {one.name}{default})")
    for name in COMMANDS:
        keys = command(name, "--help").partition("Keys:")[2]
        names |= fields(yaml.safe_load(keys), f"keys of {name}")
    run = scratch / "run"
    reports = {
        "train": answer("train", *SMALL_RUN.split(), f"run.dir={run}"),
        "config": uttt_zero.load_run(run).config,
        "status": answer("status", f"run.dir={run}"),
        "arena": answer(
            "arena", f"players=[{run}@2,random]", "games=2", "sprt=true", "workers=1", "save=null"
        ),
        "analyze": answer("analyze", f"position={MOVES}", f"player={run}@9", "review=true"),
        "export": answer("export", f"checkpoint={run}", f"out={scratch}/net.safetensors"),
        "metrics": uttt_zero.load_run(run).metrics,
    }
    return sorted(names.union(*(fields(report, name) for name, report in reports.items())))


def documented(names, docs):
    """Those of `interface`'s names whose last word the docs show as code."""
    shown = set(re.findall(r"[\w/]+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", docs))))
    return [name for name in names if re.split(r"[. ]", re.sub(r"[=)].*", "", name))[-1] in shown]


def stored(folder):
    """What is read from a run folder."""
    run, status = uttt_zero.load_run(folder), answer("status", f"run.dir={folder}")
    del status["dir"], status["champion"]
    position = torch.tensor(uttt_zero.parse_position(MOVES).encode())[None]
    with torch.no_grad():
        outputs = {
            path.name: torch.cat(uttt_zero.load_net(path)(position), 1)[0, ::7].tolist()
            for path in (folder / "champion.safetensors", *sorted(folder.glob("checkpoints/*")))
        }
    return {
        "status": status,
        "games": {name: hashlib.sha256(a.tobytes()).hexdigest() for name, a in run.games.items()},
        "metrics": {
            kind: {name: json.dumps(column.tolist()) for name, column in columns.items()}
            for kind, columns in run.metrics.items()
        },
        "outputs": outputs,
    }


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True)
    with (
        contextlib.chdir(sys.argv[1]),
        mock.patch("socket.gethostname", return_value="host"),
        mock.patch("platform.platform", return_value="Linux"),
        tempfile.TemporaryDirectory() as scratch,
    ):
        command("train", *SMALL_RUN.split(), "run.dir=run")
        names = documented(interface(Path(scratch)), "\n".join(page.read_text() for page in PAGES))
        survey = {"interface": names, "stored": stored(Path("run"))}
        Path("survey.json").write_text(json.dumps(survey, indent=0) + "\n")
        Path("run/.lock").unlink(missing_ok=True)
