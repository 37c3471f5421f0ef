"""Measure the fixed Elo of the anchors: `python experiments/anchors.py [all]`.

The rollout players keep the config's figures, which runs have been rated by, unless `all` is given.
"""

import sys

import numpy as np

from uttt_zero.arena.batched_match import play_match
from uttt_zero.arena.openings import from_suite
from uttt_zero.arena.statistics import MISFIT_ELO, MatchResult, elo_of, fit_ratings
from uttt_zero.base.config.compose import compose_job
from uttt_zero.base.settings import Rules
from uttt_zero.players.batched_net import load_anchor
from uttt_zero.training.evaluator.rating import anchors_for

GAMES = 1000
BELOW = 3  # a net meets several, for it need not rank them as they rank each other


def measure(rules: Rules, ladder: list[str], fixed: dict[str, float]) -> dict[str, float]:
    rng, results = np.random.default_rng(0), []
    players = {spec: load_anchor(spec, seed) for seed, spec in enumerate(ladder)}
    for place, stronger in enumerate(ladder):
        below = ladder[:place][-BELOW if stronger.startswith("net") else -1 :]
        for weaker in below if stronger not in fixed else []:
            openings = from_suite(GAMES // 2, rules, rng)
            scores = play_match(players[stronger], players[weaker], openings)
            results.append(MatchResult(stronger, weaker, scores.size, float(scores.mean())))
    ratings = fit_ratings(results, fixed, MISFIT_ELO)
    for a, b, _, score in results:
        gaps = f"{elo_of(score):.0f} Elo, and {ratings[a].elo - ratings[b].elo:.0f} by the fit"
        print(f"{rules}: {a} against {b}: {gaps}", file=sys.stderr)
    for spec in (spec for spec in ladder if spec not in fixed):
        elo, low, _ = ratings[spec]
        print(f"{spec:20} {elo:5.0f} ± {elo - low:.0f}")
    return fixed | {spec: rating.elo for spec, rating in ratings.items()}


def main(everything: bool) -> None:
    known = compose_job("train").settings["rating"]["anchors"]
    kept = ("random",) if everything else ("random", "uct")
    fixed = {spec: elo for spec, elo in known.items() if spec.startswith(kept)}
    fixed = measure("standard", list(anchors_for("standard", known)), fixed)
    measure("codingame", list(anchors_for("codingame", known)), fixed)


if __name__ == "__main__":
    main(everything=sys.argv[1:] == ["all"])
