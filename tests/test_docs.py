"""Every command in the docs names something that exists, with settings that it accepts."""

import re
import shlex
from pathlib import Path
from unittest import mock

import pytest
from helpers import ROOT, cli, docs_examples

from uttt_zero.base.config.job import Job
from uttt_zero.export.exporting import ExportConfig
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.schedules import by_dotted_key

HOMES = ("*.md", "docs/*.md", "checkpoints/*.md", "examples/*/*.md", "experiments/*.md")
PAGES = sorted(page for home in HOMES for page in ROOT.glob(home) if page.name != "CHANGELOG.md")
PLACEHOLDERS = {"=RULES": "=standard", "games=N": "games=2"}


def commands_in(page):
    """The lines of shell blocks, and inline code that begins like a command with arguments."""
    text = page.read_text().replace("\\\n", " ")
    blocks, prose = re.findall(r"(?s)```sh\n(.*?)```", text), re.sub(r"(?s)```.*?```", "", text)
    inline = re.findall(r"`((?:uttt-zero [a-z]+ |make |python )[^`]+)`", prose)
    return [line for block in blocks for line in block.splitlines()] + inline


def words_for_uttt_zero(command):
    for placeholder, value in PLACEHOLDERS.items():
        command = command.replace(placeholder, value)
    words = shlex.split(command, comments=True)
    if words[:2] in (["make", "train"], ["make", "bench"]):
        given = [word.removeprefix("ARGS=") for word in words if word.startswith("ARGS=")]
        return [words[1], *shlex.split(" ".join(given).replace("...", ""))]
    starts = [at for at, word in enumerate(words) if word.endswith("uttt-zero")]
    return words[starts[0] + 1 :] if starts else None


class AcceptedError(Exception):
    pass


def config_for(job, module):
    """Validate the settings, without looking for the runs and nets that they name."""
    name = module.__name__.rpartition(".")[2]
    if name == "train":
        schedules = by_dotted_key(job.settings["schedules"])
        job._replace(settings=job.settings | {"schedules": schedules}).typed(TrainConfig)
    elif name == "export":
        job.typed(ExportConfig)
    elif hasattr(module, "parse"):
        module.parse(job)
    else:
        job.typed(module.run.__annotations__["config"])
    raise AcceptedError


def fault_of(words):
    words = [word for word in words if "hydra/launcher" not in word]  # its jobs run elsewhere
    with mock.patch.object(Job, "config_for", config_for):
        try:
            done = cli(*words)
        except AcceptedError:
            return None
    return done.stderr if done.returncode else None


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_commands_of_a_page_are_accepted(page, project):
    Path("mine.yaml").write_text("# @package _global_\ndefaults: [smoke]")
    Path("conf/study.yaml").write_text("defaults: [train, _self_]")
    Path("experiments").symlink_to(ROOT / "experiments")
    for name, source in (("reuse", "measuring.md"), ("normalized", "tutorial.md")):
        Path(f"{name}.yaml").write_text(docs_examples(source, "yaml")[0])
    for command in commands_in(page):
        if words := words_for_uttt_zero(command):
            assert fault_of(words) is None, command
        for target in re.findall(r"^make ([\w-]+)", command):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), command
        for script in re.findall(r"python (\S+\.py)", command):
            assert (ROOT / script).exists() or (page.parent / script).exists(), command


def test_a_command_without_a_budget_would_be_caught():
    assert "set one of budget" in fault_of(
        words_for_uttt_zero("make train ARGS=budget.minutes=null")
    )
    assert (
        len([one for page in PAGES for one in commands_in(page) if words_for_uttt_zero(one)]) > 90
    )
