"""From a model config to a net."""

from typing import Any

from uttt_zero.errors import InputError
from uttt_zero.model.conv import ConvNet
from uttt_zero.model.net import Net
from uttt_zero.model.pattern import PatternNet
from uttt_zero.settings import naming_bad_keys

# A fixed table, so that a checkpoint from a stranger cannot name code to import.
ARCHITECTURES: dict[str, type[Net]] = {"pattern": PatternNet, "conv": ConvNet}


def build_net(model: dict[str, Any]) -> Net:
    """A new net. `architecture` names the class, and the other keys are its arguments."""
    arguments = dict(model)
    name = str(arguments.pop("architecture", None))
    if name not in ARCHITECTURES:
        raise InputError(f"model.architecture={name!r}: should be {' or '.join(ARCHITECTURES)}")
    with naming_bad_keys("model"):
        return ARCHITECTURES[name](**arguments)
