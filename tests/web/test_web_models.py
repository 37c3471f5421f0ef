import subprocess
from pathlib import Path

import pytest


@pytest.mark.slow
def test_the_page_s_models_hold_in_node(node, site):
    command = [node, Path(__file__).with_name("models.test.js"), site / "engine.wasm"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
