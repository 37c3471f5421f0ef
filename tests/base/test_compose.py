import sys
from pathlib import Path

import hydra
import pytest
import yaml
from helpers import train_config

from uttt_zero import InputError
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.config.job import declared
from uttt_zero.base.settings import flatten
from uttt_zero.cli.main import COMMANDS, run
from uttt_zero.training.store.request import run_request


@pytest.mark.parametrize("preset", ["smoke", "quick", "cpu", "gpu", "cluster"])
def test_every_preset_is_valid(preset):
    assert train_config(f"experiment={preset}").budget.minutes > 0


def test_numbers_are_read_as_people_type_them():
    config = train_config("budget.games=1e6", "replay.capacity=50_000", "budget.minutes=1")
    assert (config.budget.games, config.replay.capacity, config.budget.minutes) == (
        10**6,
        50_000,
        1,
    )


def shown(capsys, *words):
    run(["train", *words])
    return yaml.safe_load(capsys.readouterr().out)


@pytest.mark.parametrize(
    "words",
    [
        "--config-dir conf experiment=mine",
        "experiment=mine.yaml -cd=conf",
        "experiment=conf/experiment/mine.yaml",
        "--config-name whole --config-dir conf",
    ],
)
def test_each_way_to_name_an_experiment_gives_the_same_config(project, capsys, words):
    Path("conf/whole.yaml").write_text("defaults: [train, _self_, {override experiment: mine}]")
    config = shown(capsys, *words.split(), "--cfg", "job", "model.width=32")
    assert config["model"] == {"_target_": "mine.CellMlp", "width": 32, "layers": 1}
    assert (config["learner"]["batch_size"], config["learner"]["learning_rate"]) == (512, 0.1)
    assert "hydra" not in config
    assert "mine" not in sys.modules


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_experiment_file_needs_no_header(tmp_path, encoding):
    path = tmp_path / "my file, 2.yml"
    path.write_text("defaults: [smoke]\r\nlearner: {optimizer: {_target_: x, eps: 1e-8}}", encoding)
    settings = compose_job("train", [f"experiment={path}"]).settings
    assert (settings["learner"]["optimizer"]["eps"], settings["model"]["width"]) == (1e-8, 64)


def test_values_are_interpolated_unless_they_name_what_exists(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def folder(*words):
        return compose_job("train", ["seed=7", *words]).settings["run"]["dir"]

    assert folder("run.dir=runs/${seed}, [a]") == "runs/7, [a]"
    assert folder("hydra.run.dir=runs/${hydra.job.name}-${seed}") == "runs/train-7"
    assert folder("run.dir=${hydra:runtime.choices.model}") == "compact"
    assert folder("run.dir=a", "hydra.run.dir=${run.dir}", "hydra.job.chdir=false") == "a"
    assert folder(r"run.dir=\${seed}") == "${seed}"
    assert shown(capsys, "run.dir=${seed}", "--cfg=job")["run"]["dir"] == "${seed}"
    assert shown(capsys, "run.dir=a${seed}", "-c", "job", "--resolve", "-p", "run")["dir"] == "a0"
    Path("runs/${seed}").mkdir(parents=True)
    assert folder("run.dir=runs/${seed}") == "runs/${seed}"
    players = ["runs/${seed}@5", "runs/${seed}/champion.safetensors", "engine:echo ${A}"]
    assert compose_job("arena", [f"players={','.join(players)}"]).settings["players"] == players


@pytest.mark.parametrize(
    "start",
    ["# Mine.\n\n", "---\n", "\ufeff", "%YAML 1.1\r\n--- ", "# @me: a note\n" * 99],
    ids=["comment", "dashes", "bom", "directive", "long"],
)
@pytest.mark.parametrize("words", ["-cd conf experiment=x", "experiment=conf/experiment/x.yaml"])
def test_anything_but_a_key_may_come_before_the_package_line(tmp_path, monkeypatch, start, words):
    monkeypatch.chdir(tmp_path)
    Path("conf/experiment").mkdir(parents=True)
    text = f"{start}# @package _global_\ndefaults: [smoke]\n# @package run\nseed: 5\nrules: open"
    Path("conf/experiment/x.yaml").write_bytes(text.encode())
    job = compose_job("train", [*words.split(), "seed=6"])
    smoke = compose_job("train", ["experiment=smoke"])
    assert job.settings == smoke.settings | {"seed": 6, "rules": "open"}


@pytest.mark.parametrize(
    ("files", "words", "cause"),
    [
        ({"experiment/x.yaml": "seed: 1"}, "experiment=x", "# @package _global_"),
        ({"experiment/x.yaml": "seed: [1"}, "experiment=x", "cannot be read.*x.yaml"),
        ({"x.yaml": "- 1"}, "experiment=x.yaml", "experiment=x.yaml is not a YAML file of keys"),
        ({"x.yaml": "defaults: [smok]"}, "experiment=x.yaml", "experiment=smok: should be one of"),
        ({"x.yaml": "hydra: {job: {chdir: true}}"}, "experiment=x.yaml", "hydra.job.chdir is not"),
        ({"x.yaml": "seed: 1"}, "-cn x", r"lacks `defaults: \[train"),
        ({"x.yaml": ""}, "experiment=x.yaml", "x.yaml is not a YAML file of keys .it has none"),
        ({"x.yaml": "# width: 8"}, "model=x.yaml", "x.yaml is not a YAML file of keys"),
        ({"experiment/x.yaml": "# @package _global_\n"}, "experiment=x", "experiment/x is empty"),
        ({"search/x.yaml": ""}, "search=x", "search/x is empty"),
        ({}, "-cn x", "no such config: x"),
        (
            {},
            "selfplay.opponents=[x]",
            r"^selfplay.opponents=\[x\]: write a list as .* a mapping as",
        ),
    ],
)
def test_a_bad_config_is_refused_by_name(tmp_path, monkeypatch, files, words, cause):
    monkeypatch.chdir(tmp_path)
    Path("experiment").mkdir()
    Path("search").mkdir()
    for name, text in files.items():
        Path(name).write_text(text)
    with pytest.raises(InputError, match=cause):
        run(["train", "--config-dir", ".", *words.split()])


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("search.temperature=1 +search.dirichlet_share=0.25", {"temperature", "dirichlet_share"}),
        ("search=puct search.value_scale=0.1", {"value_scale"}),
        ("search.root=puct", set()),
        ("search=puct search.temperature=0.5 replay.policy_temperature=0.8", set()),
        ("learner.optimizer._target_=torch.optim.SGD learner.weight_decay=0.1", {"weight_decay"}),
    ],
)
def test_a_key_that_has_no_effect_gets_a_warning(recwarn, words, ignored):
    run_request(compose_job("train", words.split()))
    assert {str(warning.message).split()[0].partition(".")[2] for warning in recwarn} == ignored


def test_the_keys_of_a_file_on_hydras_search_path_are_the_users(project):
    job = compose_job("train", [f"hydra.searchpath=[file://{project}/conf]", "experiment=mine"])
    assert job.own_file_keys["learner.learning_rate"] == "experiment/mine"
    assert "learner.batch_size" not in job.own_file_keys  # which the preset under it sets
    assert job.settings["model"] == {"_target_": "mine.CellMlp", "width": 64, "layers": 1}


def test_a_model_with_a_target_keeps_only_its_own_arguments(tmp_path):
    (path := tmp_path / "x.yaml").write_text("model: {_target_: a.B, blocks: '${seed}', more: {}}")
    model = compose_job("train", [f"experiment={path}", "model=conv", "seed=3"]).settings["model"]
    assert model == {"_target_": "a.B", "blocks": 3, "more": {}}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_the_keys_that_it_declares(command):
    keys = declared(command)
    settings = dict(flatten(compose_job(command).settings))
    assert {*keys.text, *keys.lists, *keys.bare, *keys.resumes} <= settings.keys()
    for key in keys.text:
        assert dict(flatten(compose_job(command, [f"{key}=a, [b]"]).settings))[key] == "a, [b]"


def test_words_without_a_key_go_to_the_one_that_a_command_declares():
    assert compose_job("ladder", ["a,b", "games=2", "~/c"]).settings["runs"] == ["a,b", "~/c"]
    assert compose_job("compare", ["a, b.yaml"]).settings["file"] == "a, b.yaml"
    with pytest.raises(InputError, match=r"b\.yaml: settings are written key=value"):
        compose_job("compare", ["a.yaml", "b.yaml"])


def test_the_callers_own_hydra_is_left_as_it_was(tmp_path):
    (tmp_path / "train.yaml").write_text("theirs: 1")
    compose_job("train")
    with hydra.initialize_config_dir(str(tmp_path), version_base="1.3"):
        assert compose_job("train", ["seed=3"]).settings["seed"] == 3
        assert hydra.compose("train") == {"theirs": 1}
