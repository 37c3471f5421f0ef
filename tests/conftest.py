import os
import shutil
import signal
import sys
from pathlib import Path

import marionette
import pytest
import stand_in
import torch
from browser import HOW_TO_GET_ONE, chromium, find_chromium, serving
from helpers import EXAMPLE, forget_code, untrained
from hypothesis import settings

from uttt_zero.base.collector import collect_seldom
from uttt_zero.cli.main import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
collect_seldom()
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name != "test_ray.py")  # the longest file first
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    for item in items:
        if item.get_closest_marker("stand_in"):
            item.add_marker(pytest.mark.slow)
        for device, is_present in present.items():
            if item.get_closest_marker(device) and not is_present:
                item.add_marker(pytest.mark.skip(reason=f"no {device} device"))


@pytest.fixture(autouse=True)
def _stand_in_if_marked(request, monkeypatch):
    if marker := request.node.get_closest_marker("stand_in"):
        stand_in.install(monkeypatch, **marker.kwargs)


def require(is_here, advice):
    if not is_here:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(advice)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The shipped net's site, two folders down."""
    folder = tmp_path_factory.mktemp("host") / "my games" / "uttt"
    run(["export", "to=web", f"out={folder}"])
    return folder


@pytest.fixture(scope="session")
def onnx_site(tmp_path_factory):
    """Of a net that needs ONNX Runtime, whose checkpoint `conv` lies beside it."""
    require(shutil.which("npm"), "no npm to fetch ONNX Runtime: install Node.js")
    folder = tmp_path_factory.mktemp("onnx")
    untrained("conv", rules="codingame").save(folder / "conv")
    run(["export", f"checkpoint={folder}/conv", "to=web", f"out={folder}/site"])
    return folder / "site"


@pytest.fixture(scope="session")
def node():
    require(path := shutil.which("node"), "no node: install Node.js")
    return path


@pytest.fixture(scope="session")
def address(site):
    with serving(site.parent.parent) as root:
        yield f"{root}my%20games/uttt/"


@pytest.fixture(scope="module")
def browser():
    require(find_chromium(), HOW_TO_GET_ONE)
    with chromium() as browser:
        yield browser


@pytest.fixture
def firefox(tmp_path):
    require(marionette.find_firefox(), marionette.HOW_TO_GET_ONE)
    with marionette.firefox(tmp_path) as firefox:
        yield firefox


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A copy of the example project as the working folder. What is imported there is forgotten."""
    folder = Path(shutil.copytree(EXAMPLE, tmp_path / "project"))
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield folder
    forget_code(folder)
