import subprocess
import sys

import pytest
from helpers import cli

from uttt_zero import InputError
from uttt_zero.cli.main import COMMANDS, run
from uttt_zero.runtime import launch


def test_help_imports_nothing_slow():
    script = """
import sys
from uttt_zero.cli.main import COMMANDS, run
for command in ("help", *COMMANDS):
    run([command, "--help"])
assert not {"torch", "numba", "ray"} & sys.modules.keys()
"""
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert (shown.count("usage: uttt-zero"), shown.count("Keys:")) == (1, len(COMMANDS))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "no such command: trian"),
        ("train --fast", "no such option: --fast"),
        ("train smoke", "key=value"),
        ("train budget.minuets=1", r"budget.minuets: no such key \(did you mean budget.minutes"),
        ("train +typo=1", "typo: no such key"),
        ("train +model.typo=1", "model.typo: no such key"),
        ("train model={typo:1}", "model.typo: no such key"),
        ("train keep={typo:1}", "keep.typo: no such key"),
        ("train ~seed", "seed: Field required"),
        ("train seed=${nothing}", "nothing"),
        ("train seed=[1", "cannot read seed="),
        ("train seed=1,2", "--multirun"),
        ("train seed=1,-1 -m", "seed=-1"),
        ("train model=huge", "model=huge: should be one of compact"),
        ("train rules=other", "rules='other'"),
        ("train budget.minutes=ten", "budget.minutes='ten'"),
        ("train budget.minutes=nan", "budget.minutes=nan"),
        ("train budget.minutes=null", "set one of budget.minutes"),
        ("train search.simulations=0", "search.simulations=0"),
        ("status run=runs/mine", "run='runs/mine': should be a group of keys"),
        ("train model.width=-1", "model.width=-1"),
        ("train gate.margin=0", "gate.margin=0"),
        ("train backend=spectral", "'auto', 'compiled' or 'torch'"),
        ("train gate.elo0=99", "gate: elo0 should be less"),
        ("train evaluator.opening_plies=1", "evaluator.opening_plies=1"),
        ("train +rating.anchors.nobody=1", "rating.anchors"),
        ("train +rating.anchors={net-standard@4:1}", "may give net-standard other weights"),
        ("train model=conv backend=compiled", "for training, because it uses batch statistics"),
        ("train device=cuda backend=compiled", "backend=compiled"),
        ("train selfplay.actors=9999", "selfplay.actors=9999"),
        ("train learner.threads=9999", "learner.threads=9999"),
        ("train replay.capacity=1e12", "replay.capacity=1000000000000"),
        ("train ray.address=local", "ray.address=local"),
        ("train ray.address=auto runtime=inline", "ray.address needs runtime=ray"),
        ("train init=missing", "no such checkpoint file: missing"),
        ("train offline.run=missing", "offline.run=missing is not a run"),
        ("train offline.games=5", "needs offline.run"),
        ("train model=missing.yaml", "model=missing.yaml is not a YAML file"),
        ("train keep.checkpoints=0", "keep.checkpoints=0"),
        ("train --config-dir nowhere", "--config-dir nowhere: no such folder"),
        ("train --cfg", "--cfg/-c: expected one argument"),
        ("train experiment=missing.yaml", "experiment=missing.yaml is not a YAML file"),
        ("train run.dir=runs/${sed}", "'sed' not found"),
        ("train hydra.run.dir=a run.dir=b", "name two folders"),
        ("train hydra.run.dir=a -m", "use hydra.sweep.dir"),
        ("train hydra.sweep.dir=a", "hydra.sweep needs --multirun"),
        ("train hydra/launcher=submitit_local", "hydra.launcher needs --multirun"),
        ("train hydra/launcher=nothing -m", "hydra/launcher=nothing: should be one of basic"),
        ("train hydra.verbose=true", "hydra.verbose is not supported"),
        ("train hydra.output_subdir=.hydra -m", "hydra.output_subdir is not supported"),
        ("train hydra/job_logging=stdout", "hydra.job_logging.* is not supported"),
        ("train run.dir=runs/${seed} learner.reuse=1,2 -m", "jobs 0 and 1 would share run.dir"),
        ("train learner.resue=interval(1,2) hydra/sweeper=optuna -m", "learner.resue: no such key"),
        ("train learner.reuse=interval(1,2) -m", "does not support sweep type"),
        ("export hydra/sweeper=optuna -m", "only train and arena"),
        ("arena hydra.run.dir=a", "has no run folder"),
        ("arena players=[random,uct:exploration=1]", "only a net takes search settings"),
        ("arena players=[random,net:explore=1]", "explore is not one of exploration"),
        ("arena players=[random,net:exploration=-1]", "exploration=-1: should be greater"),
        ("arena players=[random,net:temperature=1]", "temperature needs :root=puct"),
        ("arena players=[random,net@0:exploration=1]", "has no search"),
        ("arena players=[random,net@1ms:root=gumbel]", "needs a count"),
        ("compare", "two or more variants"),
        ("compare missing.yaml", "file=missing.yaml is not a YAML file"),
        ("status", "no run under runs/"),
        ("status run.dir=.", "is not a run"),
        ("arena players=[random]", "at least 2"),
        ("arena players=[random,level:god]", "no such level: god"),
        ("arena players=[random,engine:nowhere]", "no such program"),
        ("arena players=[random,uct@0ms]", "uct@0ms: the budget"),
        ("arena players=[random,random,random] sprt=true", "exactly two"),
        ("arena workers=9999", "workers=9999"),
        ("arena save=.", "already exists"),
        ("analyze position=e5 file=x", "not both"),
        ("analyze file=missing", "cannot read missing"),
        ("analyze player=uct", "only a net can analyse"),
        ("export to=tflite", "to.*'tflite'"),
        ("export checkpoint=missing", "checkpoint=missing: no such"),
        ("export to=onnx out=net.pt2", "ends in .pt2, but to=onnx"),
        ("export out=bot.py", "ends in .py, which names no format"),
        ("export out=bot.js", "needs to=js or to=codingame"),
        ("export to=onnx out=bot.py", "ends in .py, but to=onnx writes .onnx"),
        ("export to=pt2 out=net.tflite", "ends in .tflite, but to=pt2"),
        ("export to=codingame out=bot.cpp", "ends in .cpp, but to=codingame writes .js"),
        ("export to=js out=engine", "ends in nothing, but to=js"),
        ("export to=web out=index.html", "to=web writes a folder"),
        ("export to=codingame rules=standard", "plays rules=codingame"),
        ("serve port=99999", "port=99999"),
        ("serve checkpoint=missing port=0", "no such checkpoint file: missing"),
        ("play side=Z", "side='Z'"),
        ("play position=e5 e5", "move 2"),
        ("engine clock_share=2", "clock_share=2"),
        ("arena games=7", "games=7"),
        ("arena players=[random,nobody@5]", "not one of random, minimax"),
        ("arena players=[random,uct@0]", "uct@0: the budget"),
        ("export checkpoint=net-standard rules=codingame", "learned rules=standard, not"),
        ("arena players=[random,net@fast]", "net@fast: the budget"),
        ("arena players=[random,random@5]", "takes no budget"),
        ("arena players=[random,openspiel] rules=codingame", "only rules=standard"),
    ],
)
def test_bad_input_is_refused_by_name_before_anything_is_written(
    line, cause, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "Ledger", None)  # so that a run that is let through ends at once
    with pytest.raises(InputError, match=cause):
        run(line.split())
    assert not list(tmp_path.iterdir())


def test_an_error_is_one_line_and_a_non_zero_exit():
    done = cli("arena", "games=0")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "error: games=0: should be greater than or equal to 2\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "damaged"),
        ("[1]", "damaged"),
        ('{"version": 1}', "damaged"),
        ('{"version": 2}', "upgrade"),
    ],
)
def test_status_names_a_bad_file(tmp_path, content, cause):
    (tmp_path / "status.json").write_text(content)
    with pytest.raises(InputError, match=cause):
        run(["status", f"run.dir={tmp_path}"])


def test_a_warning_is_shown_once_though_a_library_resets_the_filters():
    script = """
import warnings
from uttt_zero.cli import main
def run(_):
    for _ in range(2):
        warnings.warn("mind this")
        warnings.filterwarnings("ignore", "another")
main.run = run
main.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stderr == "warning: mind this\n"
