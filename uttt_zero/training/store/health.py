"""Signs in a run's metrics that it has gone wrong, each with the key to try."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import fmean
from typing import Any, TypeAlias

Lines: TypeAlias = Sequence[dict[str, Any]]

LEAST_FALL = 50  # in Elo
# Warn after this many rejections in a row, if they span this share of the run.
REJECTIONS, REJECTED_SHARE = 4, 0.25
HELD_OUT_GAP = 0.1  # nats, of policy and value together
LEAST_VARIETY = 0.1
# Value losses, in nats. Even chances of a win, a draw and a loss cost 1.10.
BLOWN_UP, RECOVERED, GUESSING = 1.15, 1.05, 1.08
STEPS_TO_BEAT_A_GUESS = 1000  # a sound `smoke` run can need 400


def health_warnings(lines: Lines) -> list[dict[str, str]]:
    def of(kind: str) -> Lines:
        return [line for line in lines if line["kind"] == kind]

    signs = {
        ("no_steps", "learner.batch_size"): _no_steps(of("progress")),
        ("falling_elo", "learner.learning_rate"): _falling_elo(of("rating")),
        ("not_learning", "learner.learning_rate"): _not_learning(of("progress")),
        ("rejections", "learner.learning_rate"): _rejections(of("gate")),
        ("held_out_gap", "learner.reuse"): _held_out_gap(of("progress")),
        ("collapsed_openings", "selfplay.opening_plies"): _collapsed_openings(of("progress")),
    }
    return [
        {"kind": kind, "key": key, "text": text}
        for (kind, key), texts in signs.items()
        for text in texts
    ]


def _no_steps(reports: Lines) -> Iterator[str]:
    if reports and reports[-1].get("share", 0) >= 1 and reports[-1]["steps"] == 0:
        yield (
            f"the budget ended before the learner's first step, at {reports[-1]['positions']:,} "
            "positions, so nothing was learned. Try a lower learner.batch_size, or a larger budget"
        )


def _falling_elo(ratings: Lines) -> Iterator[str]:
    """Yield a warning if the Elo has fallen by more than the two ratings' errors explain."""
    if not ratings:
        return
    curve = sorted(ratings[-1]["curve"], key=lambda point: point["step"])
    best, last = max(curve, key=lambda point: point["elo"]), curve[-1]
    noise = math.hypot(best["elo"] - best["elo_low"], last["elo_high"] - last["elo"])
    if best["elo"] - last["elo"] > max(noise, LEAST_FALL):
        yield (
            f"the Elo fell from {best['elo']:.0f} at step {best['step']:,} to {last['elo']:.0f}. "
            "Try a lower learner.learning_rate, and keep gate.enabled=true"
        )


def _not_learning(reports: Lines) -> Iterator[str]:
    """Yield a warning if the value loss has blown up, or is no better than a guess.

    The Elo need not show this, because a net that dies early plays much like an untrained one.
    """
    if not (losses := [line["loss/value"] for line in reports if "loss/value" in line]):
        return
    if max(losses) > BLOWN_UP and losses[-1] > RECOVERED:
        yield (
            f"the value loss blew up to {max(losses):.2f}, worse than an untrained net's, and has "
            "not recovered. Try a lower learner.learning_rate"
        )
    elif reports[-1]["steps"] >= STEPS_TO_BEAT_A_GUESS and losses[-1] > GUESSING:
        yield (
            f"after {reports[-1]['steps']:,} steps the value head is no better than a guess. "
            "Try another learner.learning_rate"
        )


def _rejections(gates: Lines) -> Iterator[str]:
    # Leave out the final's matches of earlier nets.
    gates = [gate for gate in gates if gate["candidate"] > gate["champion"]]
    rejected = list(takewhile(lambda gate: not gate["gate/promoted"], reversed(gates)))
    if len(rejected) >= REJECTIONS:
        champion, candidate = gates[-1]["champion"], gates[-1]["candidate"]
        if candidate - champion >= REJECTED_SHARE * candidate:
            yield (
                f"the last {len(rejected)} candidates were all rejected, since step {champion:,}. "
                "Try a lower learner.learning_rate, or more search.simulations"
            )


def _held_out_gap(reports: Lines) -> Iterator[str]:
    gaps = [
        sum(line[f"loss/{name}_held_out"] - line[f"loss/{name}"] for name in ("policy", "value"))
        for line in reports
        if "loss/policy_held_out" in line
    ]
    if third := len(gaps) // 3:
        early, late = fmean(gaps[:third]), fmean(gaps[-third:])
        if late > max(HELD_OUT_GAP, early):
            yield (
                f"the loss on held-out games has grown to {late:.2f} above the training loss. "
                "Try a lower learner.reuse, or a larger replay.window_share"
            )


def _collapsed_openings(reports: Lines) -> Iterator[str]:
    if reports and (variety := reports[-1].get("games/opening_variety", 1)) < LEAST_VARIETY:
        yield (
            f"only {variety:.0%} of the openings differ. Try more selfplay.opening_plies, or more "
            "search.gumbel_noise (under PUCT, search.temperature)"
        )
