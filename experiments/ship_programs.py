"""Write the programs of the built-in pattern nets: `python experiments/ship_programs.py`.

A checkpoint that is older than programs borrows one of these. Run this after a change to the
pattern net's `forward`, or to a model's preset. A test fails until then.
"""

import json
from typing import Any

import yaml

from uttt_zero.base.files import shipped
from uttt_zero.inference.compiling import program_of
from uttt_zero.model.architectures import build_net
from uttt_zero.model.checkpoint import SHIPPED_PROGRAMS


def pattern_models() -> list[dict[str, Any]]:
    models = [
        yaml.safe_load(path.read_text()) for path in sorted(shipped("configs").glob("model/*"))
    ]
    return [model for model in models if model["architecture"] == "pattern"]


if __name__ == "__main__":
    entries = ({"model": one, "program": program_of(build_net(one))} for one in pattern_models())
    SHIPPED_PROGRAMS.write_text("".join(json.dumps(entry) + "\n" for entry in entries))
