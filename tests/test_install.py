"""What `make` installs, under a stand-in for NVIDIA's driver, and the Colab notebook's commands."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, SUPPORT, require

from uttt_zero.base.config.compose import compose_job
from uttt_zero.inference import cards
from uttt_zero.training.config import TrainConfig
from uttt_zero.training.plan import Machine, make_plan

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has several builds")


@pytest.fixture(scope="module")
def driver_folder(tmp_path_factory):
    require(shutil.which("cc"), "no C compiler for the stand-in driver")
    library = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SUPPORT / "libcuda.c"], check=True)
    return library.parent


@pytest.fixture
def make(tmp_path, driver_folder):
    def call(*words, cuda=13000, init=0, cards="90", **variables):
        variables |= {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(driver_folder)}
        variables |= {"FAKE_CUDA": str(cuda), "FAKE_INIT": str(init), "FAKE_CARDS": cards}
        command = ["make", f"VENV={tmp_path}/venv", f"PYTHON={sys.executable}", *words]
        return subprocess.check_output(command, cwd=ROOT, env=variables, text=True)

    return call


@pytest.mark.parametrize(
    ("driver", "build", "reason"),
    [
        ({"cards": "61 90"}, "default", "CUDA 13 and the Card 90"),
        ({"cuda": 12040}, "cu126", "CUDA 12 and the Card 90"),
        ({"cards": "70"}, "cu126", "CUDA 13 and the Card 70"),
        ({"cuda": 11080}, "cpu", "no other suits NVIDIA's driver for CUDA 11"),
        ({"cuda": 12040, "init": 100}, "cu126", "cards that it may run elsewhere"),
        ({"init": 803}, "cpu", "does not start (CUDA error 803)"),
        ({"init": 34}, "cpu", "this machine has no NVIDIA driver"),
    ],
)
def test_make_takes_the_torch_that_suits_the_driver_and_says_why(make, driver, build, reason):
    commands = make("--dry-run", "install", **driver)
    said = re.search(f"Using the {build} build of torch, because .*", commands)[0]
    assert reason in said
    assert ("make install TORCH=default" in said) == (build == "cpu")
    assert re.findall(r"pytorch.org/whl/(\w+)", commands) == [build] * (build != "default")


def test_a_build_stays_until_another_is_asked_for(make, tmp_path):
    (tmp_path / "venv").mkdir()
    (tmp_path / "venv" / "torch-cu126").touch()
    kept = make("--dry-run", "install", init=34)
    assert ("Using the cu126" in kept, "uninstall" in kept) == (True, False)
    changed = make("--dry-run", "install", "TORCH=default")
    assert ("Using the default" in changed, "uninstall --yes torch" in changed) == (True, True)


def test_a_python_without_ensurepip_installs_pip_with_its_own(make, tmp_path):
    (tmp_path / "ensurepip.py").write_text("raise ImportError")
    (tmp_path / "pip.py").write_text("import sys; print('pip was given', *sys.argv[1:])")
    output = make(f"{tmp_path}/venv/bin/pip", PYTHONPATH=str(tmp_path))
    assert f"pip was given --python {tmp_path}/venv/bin/python install pip" in output


def test_a_card_whose_driver_cannot_be_loaded_is_reported(tmp_path, monkeypatch):
    def refuse(name):
        raise OSError(name)

    monkeypatch.setattr(cards.ctypes, "CDLL", refuse)
    monkeypatch.setattr(cards, "_DEVICE_FILES", tmp_path)
    assert cards._find_driver.__wrapped__(None) == cards.Driver()
    (tmp_path / "nvidia0").touch()
    assert "LD_LIBRARY_PATH" in cards._find_driver.__wrapped__(None).fault


def test_the_colab_notebook_checks_the_card_and_starts_a_run_that_fits_there(make):
    cells = json.loads((ROOT / "notebooks" / "colab.ipynb").read_text())["cells"]
    lines = [line for cell in cells for line in cell["source"] if line.startswith("!make ")]
    _, check, train = (make("--dry-run", *shlex.split(line)[1:]) for line in lines)
    assert "gpu_check.py" in check
    overrides = re.search("uttt-zero train (.*)", train)[1].split()
    config = compose_job("train", overrides).typed(TrainConfig)
    assert make_plan(config, [Machine("a", 2, 1, 12 * 10**9)], config.device).device == "cuda"
    assert "colab" not in make("--dry-run", "notebooks").splitlines()[-1]
