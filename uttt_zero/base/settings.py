"""The base of every typed config, and the choices that several of them share."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from uttt_zero.base.errors import InputError

# A rule set's place here is its number in `game/rules.py`, which has a bit for each word.
RULE_SETS = (
    *("standard", "codingame", "open", "open+codingame"),
    *("shared", "shared+codingame", "open+shared", "open+shared+codingame"),
)
_BY_WORDS = {tuple(sorted(name.split("+"))): name for name in RULE_SETS}
_WHICH_RULES = "should be standard, or any of open, shared and codingame joined by +"


def rules_or_none(name: object) -> str | None:
    """Return the name in RULE_SETS that has the same words in any order, if there is one."""
    return _BY_WORDS.get(tuple(sorted(name.split("+")))) if isinstance(name, str) else None


def _valid_rules(name: object) -> str:
    if rules := rules_or_none(name):
        return rules
    raise ValueError(_WHICH_RULES)


Rules: TypeAlias = Annotated[str, BeforeValidator(_valid_rules)]
Device: TypeAlias = Literal["auto", "cpu", "cuda", "mps"]
BackendName: TypeAlias = Literal["auto", "compiled", "torch"]
Notation: TypeAlias = Literal[
    "auto", "index", "board-cell", "board-cell-0", "row-col", "openspiel", "letter-cell",
    "utn", "utn-0", "utn-rows",
]  # fmt: skip
Format: TypeAlias = Literal["text", "json"]
Side: TypeAlias = Annotated[Literal["X", "O"], BeforeValidator(lambda side: str(side).upper())]
EloLead: TypeAlias = Annotated[float, Field(ge=-400, le=400)]
ErrorRate: TypeAlias = Annotated[float, Field(gt=0, lt=0.5)]
Seed: TypeAlias = Annotated[int, Field(ge=0, lt=2**63)]
# Kernels hold these in 32-bit floats and 64-bit integers.
Scale: TypeAlias = Annotated[float, Field(ge=0, le=1e9)]
PositiveScale: TypeAlias = Annotated[float, Field(ge=1e-30, le=1e9)]
Count: TypeAlias = Annotated[int, Field(lt=2**63)]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]
# Each opening is played from both sides.
GameCount: TypeAlias = Annotated[int, Field(ge=2, le=1_000_000, multiple_of=2)]
# The shortest game has 17 moves, so no opening this long is already over.
OpeningPlies: TypeAlias = Annotated[int, Field(ge=0, le=16)]
MOST_SIMULATIONS = 2_000_000
Simulations: TypeAlias = Annotated[int, Field(ge=1, le=MOST_SIMULATIONS)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def check(self) -> None:
        """Raise a ValueError if the keys do not go together."""

    def model_post_init(self, _: Any) -> None:
        self.check()


class SprtSettings(Settings):
    elo0: EloLead
    elo1: EloLead
    error_rate: ErrorRate

    def check(self) -> None:
        if self.elo0 >= self.elo1:
            raise ValueError("elo0 should be less than elo1")


def rules_named(name: object) -> Rules:
    """Return a rule set's name as RULE_SETS has it, and refuse anything else."""
    if rules := rules_or_none(name):
        return rules
    raise InputError(f"rules={name!r}: {_WHICH_RULES}")


def can_play(learned: Rules, rules: Rules) -> bool:
    """Return whether a net that learned one rule set knows every pattern of another."""
    return "open" in learned or "open" not in rules


@contextmanager
def naming_bad_keys(*prefix: str, within: str = "") -> Iterator[None]:
    """Turn a failed validation into one InputError that names each key at fault."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(map(str, (*prefix, *fault["loc"])))
            reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            if fault["type"] == "model_type":  # Pydantic's own words name a class of ours
                reason = "should be a group of keys, each with its own value"
            if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
                faults.append(f"{key}: no such key")
            elif fault["type"].startswith("missing") or isinstance(fault["input"], dict):
                faults.append(f"{key}: {reason}" if key else reason)
            else:
                faults.append(f"{key}={fault['input']!r}: {reason}")
        raise InputError(f"{within}: " * bool(within) + "; ".join(faults)) from None


def is_within(key: str, groups: Iterable[str]) -> bool:
    """Return whether a dotted key is one of `groups`, or lies under one."""
    return any(f"{key}.".startswith(f"{group}.") for group in groups)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield nested settings as pairs of a dotted key and its value."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
