"""The kernels' cache: what changes its keys, and what it does on disk."""

import os
import subprocess
import sys
import time

import numba
import numpy as np
import pytest
from helpers import forget_code

from uttt_zero.base.kernels import cache as kernel_cache
from uttt_zero.base.kernels import compiling
from uttt_zero.base.kernels.key import Reach
from uttt_zero.base.own.code import admit, admitted
from uttt_zero.compiler import native
from uttt_zero.game import rules
from uttt_zero.inference import compiled_backend
from uttt_zero.players.thinker import _step
from uttt_zero.search import gumbel, simulation

CALLEE = '''
import numpy as np
from uttt_zero.base.kernels.jit import inline
TABLE, UNUSED = np.array([1, 2]), 0

@inline
def look_up(index):
    """Return an element."""
    return TABLE[index] + 10
'''
CALLER = """
from typing import NamedTuple
from callee import look_up
from uttt_zero.base.kernels.jit import kernel

class Pair(NamedTuple):
    first: int
    second: int

@kernel
def total(pair):
    return look_up(pair.first)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(folder := tmp_path / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder))
    return folder


@pytest.fixture
def call(tmp_path, monkeypatch, cache):
    """Import the two files anew with an edit, and return the answer and whether it was compiled."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def call(old="", new=""):
        forget_code(tmp_path)
        for name, text in (("callee", CALLEE), ("caller", CALLER)):
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
        admit({"_target_": "caller"})
        caller = admitted["caller"]
        return caller.total(caller.Pair(0, 1)), not caller.total.stats.cache_hits

    yield call
    forget_code(tmp_path)


def test_a_kernel_compiles_again_exactly_when_something_that_it_reaches_changes(call):
    assert (call(), call()) == ((11, True), (11, False))
    for unreached in (("an element", "it"), ("@inline", "# Why\n\n@inline"), ("), 0", "), 1")):
        assert call(*unreached) == (11, False)
    assert call("+ 10", "+ 20") == (21, True)
    assert call("[1, 2]", "[3, 2]") == (13, True)
    assert call("first: int\n    second", "second: int\n    first") == (12, True)
    assert call() == (11, False)


@pytest.mark.parametrize("name", ["get_host_cpu_name", "host_features"])
def test_another_cpu_gets_other_kernels(call, monkeypatch, name):
    call()
    monkeypatch.setattr(kernel_cache, "compiler", kernel_cache.compiler.__wrapped__)
    monkeypatch.setattr(kernel_cache, name, lambda: "another")
    assert call() == (11, True)


def test_a_file_that_is_cut_short_is_replaced(call, cache):
    call()
    [path] = cache.iterdir()
    path.write_bytes(path.read_bytes()[:-99])
    assert (call(), call()) == ((11, True), (11, False))


def test_old_kernels_are_pruned_and_nothing_else(call, cache, monkeypatch):
    def plant(name, days):
        (path := cache / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100_000))
        os.utime(path, (used := time.time() - days * 86_400, used))

    kernels = {f"a.b-{days:020}.kernel": days for days in (1, 2, 31)}
    for name, days in {**kernels, "mine.kernel": 99}.items():
        plant(name, days)
    call()
    assert [(cache / name).exists() for name in kernels] == [True, True, False]
    monkeypatch.setattr(kernel_cache, "MOST_BYTES", 200_000)
    call("+ 10", "+ 20")
    assert [(cache / name).exists() for name in kernels] == [True, False, False]
    assert (cache / "mine.kernel").exists()


def test_with_no_folder_to_write_in_it_is_only_slower(cache):
    cache.write_text("a file, where the folder should be")
    script = "from uttt_zero import Position; print(len(Position().legal_moves))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "81\n")
    assert done.stderr.count("Compiling kernels") == 1
    assert f"cannot be cached in {cache}" in done.stderr


def test_a_helper_is_started_only_by_a_compile(call, tmp_path, monkeypatch):
    (tmp_path / "helping.py").write_text("def warm(): open(__file__ + '.ran', 'w')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(compiling, "usable_cpus", lambda: 2)
    monkeypatch.setattr(subprocess.Popen, "terminate", lambda _: None)  # so that it is waited for
    warm, ran = __import__("helping").warm, []
    for _ in range(2):
        with compiling.compiling_with_help(warm):
            call()
        ran.append((tmp_path / "helping.py.ran").exists())
        (tmp_path / "helping.py.ran").unlink(missing_ok=True)
    assert ran == [True, False]


def test_a_callee_refuses_a_call_from_python():
    with pytest.raises(TypeError, match="outcome_for can be called only from a kernel"):
        rules.outcome_for(0, 0)


def test_the_real_kernels_reach_their_callees_in_other_files(monkeypatch):
    def keys():
        kernels = _step, simulation.advance, compiled_backend.predict
        return np.array([Reach(kernel).digest for kernel in kernels])

    for module, name, value, changed in [
        (rules, "FULL", 7, [True, True, False]),
        (gumbel, "VISIT_OFFSET", 49, [False, True, False]),
        (native, "_SOURCES", (b"an edited kernel",), [True, False, True]),
    ]:
        before = keys()
        monkeypatch.setattr(module, name, value)
        assert (keys() != before).tolist() == changed
