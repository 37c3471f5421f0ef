"""The base of every typed config, and the choices that several of them share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from uttt_zero.errors import InputError

Rules: TypeAlias = Literal["standard", "codingame"]
Device: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]
BackendName: TypeAlias = Literal["auto", "fused", "torch"]
Format: TypeAlias = Literal["text", "json"]
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
# The shortest game has 17 moves, so no opening this long is already over.
OpeningPlies: TypeAlias = Annotated[int, Field(ge=0, le=16)]
Simulations: TypeAlias = Annotated[int, Field(ge=1, le=10_000_000)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@contextmanager
def naming_bad_keys(*prefix: str) -> Iterator[None]:
    """Turn a failed validation into one InputError that names each key at fault."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, (*prefix, *fault["loc"])))
            reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                faults.append(f"{key}: no such key")
            elif fault["type"].startswith("missing") or isinstance(fault["input"], dict):
                faults.append(f"{key}: {reason}" if key else reason)
            else:
                faults.append(f"{key}={fault['input']!r}: {reason}")
        raise InputError("; ".join(faults)) from None
