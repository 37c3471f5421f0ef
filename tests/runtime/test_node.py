"""`uttt-zero node`. Whatever starts Ray does so in network namespaces with no route out."""

import os
import socket
import subprocess
import sys

import pytest
from helpers import ROOT, SUPPORT, cli
from hosts import why_no_namespaces

from uttt_zero import InputError
from uttt_zero.runtime.handshake import split_address


def across_hosts(scenario, folder):
    if reason := why_no_namespaces():
        pytest.skip(f"no network namespaces here: {reason}")
    command = [sys.executable, SUPPORT / "network_scenarios.py", scenario, folder]
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/experiments"}
    environment.pop("RAY_AUTH_TOKEN", None)
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_a_node_joins_only_with_the_token_and_the_same_versions_and_leaves_no_process(tmp_path):
    across_hosts("join_and_leave", tmp_path)


@pytest.mark.soak
def test_a_run_outlives_a_cut_link_a_lost_node_and_a_lost_head(tmp_path):
    across_hosts("survive_the_network", tmp_path)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give host=ADDRESS"),
        ("host=0.0.0.0", "not one of this machine's addresses"),
        ("host=127.0.0.1:6379", "with no port"),
        ("host=127.0.0.1 port=80", "at least 1024"),
        ("host=127.0.0.1 cpus=9999", "cpus=9999, but there are only"),
    ],
)
def test_bad_settings_are_refused_before_ray_is_imported(words, cause):
    done = cli("node", *words.split())
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_a_name_that_means_loopback_is_refused(monkeypatch):
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "127.0.1.1")  # as Debian has it
    assert "means 127.0.1.1 here" in cli("node", "host=laptop").stderr


@pytest.mark.parametrize("address", ["10.0.0.1", "10.0.0.1:", ":6379", "http://a:1", "a:70000"])
def test_an_address_needs_a_host_and_a_port(address):
    with pytest.raises(InputError, match="should be HOST:PORT"):
        split_address(address, "join")
