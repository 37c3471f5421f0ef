"""Match statistics: Elo differences, the sequential test (SPRT), and jointly fitted ratings.

The two games of an opening are not independent, so a match's unit is the pair, which scores 0, 1/4,
1/2, 3/4 or 1 (the pentanomial model). `scores` is always [opening, 2].
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np

from uttt_zero.base.arrays import Array

Z_95 = 1.96
_PAIR_SCORES = np.linspace(0, 1, 5)
# One imaginary pair, spread over the five scores, gives a variance even to a match of all draws.
_PRIOR_PAIRS = 0.2
Decision = Literal["accept", "reject"] | None  # None means that more games are needed
_ELO_PER_LOGIT = 400 / math.log(10)
_MOST_ROUNDS = 30
# No single Elo scale fits all matches. Between near equals, a true result typically deviates from
# the scale by this much.
MISFIT_ELO = 20


class Elo(NamedTuple):
    """An estimate and its 95% interval."""

    elo: float
    elo_low: float
    elo_high: float


def expected_score(elo: float) -> float:
    return 1 / (1 + 10 ** (-elo / 400))


def elo_of(score: float) -> float:
    return 400 * math.log10(score / (1 - score))


def tally(scores: Array) -> dict[str, int]:
    outcomes = {"wins": 1.0, "draws": 0.5, "losses": 0.0}
    return {name: int((scores == score).sum()) for name, score in outcomes.items()}


def match_elo(scores: Array, independent_share: float = 1) -> Elo:
    """Return the Elo difference, with a Wilson interval scaled to the pairs' variance.

    A clean sweep has no finite Elo, so it counts as if one game had been drawn.
    """
    margin = 0.5 / scores.size
    score = float(np.clip(scores.mean(), margin, 1 - margin))
    mean, variance = _pair_moments(_pair_counts(scores))
    # z^2 over the number of coin tosses that would be as informative as this match.
    slack = Z_95**2 * variance / (independent_share * len(scores) * mean * (1 - mean))
    centre = (score + slack / 2) / (1 + slack)
    radius = math.sqrt(slack * score * (1 - score) + slack**2 / 4) / (1 + slack)
    return Elo(elo_of(score), elo_of(centre - radius), elo_of(centre + radius))


class Sprt(NamedTuple):
    """Wald's sequential probability ratio test: does the first player lead by `elo1` or `elo0`?"""

    elo0: float
    elo1: float
    error_rate: float  # of false accepts, and of false rejects

    def log_likelihood_ratio(self, scores: Array) -> float:
        return self.ratio_of_counts(_pair_counts(scores))

    def ratio_of_counts(self, counts: Array) -> float:
        """Return the log-likelihood ratio, by the normal approximation.

        `counts` [5] holds the number of pairs with each of the five scores.
        """
        score0, score1 = expected_score(self.elo0), expected_score(self.elo1)
        _, variance = _pair_moments(counts)
        lead = float(np.average(_PAIR_SCORES, weights=counts)) - (score0 + score1) / 2
        return int(counts.sum()) * (score1 - score0) * lead / variance

    def decide(self, scores: Array) -> Decision:
        return self.decision(self.log_likelihood_ratio(scores))

    def decision(self, ratio: float) -> Decision:
        bound = math.log((1 - self.error_rate) / self.error_rate)
        return "accept" if ratio >= bound else "reject" if ratio <= -bound else None


def _pair_counts(scores: Array) -> Array:
    return np.bincount((2 * scores.sum(axis=1)).astype(int), minlength=5)


def _pair_moments(counts: Array) -> tuple[float, float]:
    weights = counts + _PRIOR_PAIRS
    mean = float(np.average(_PAIR_SCORES, weights=weights))
    return mean, float(np.average((_PAIR_SCORES - mean) ** 2, weights=weights))


class MatchResult(NamedTuple):
    a: str
    b: str
    games: float
    score: float  # the mean score of player `a`


def fit_ratings(
    results: Sequence[MatchResult], fixed: Mapping[str, float], misfit: float = 0
) -> dict[str, Elo]:
    """Rate every player, given the ratings of some. Each must be linked to one of those.

    With none given, the mean rating is 0. A `misfit`, in Elo, is an error that each match has
    however long it is. It widens the intervals, and keeps one long match from ruling the fit.

    A clean sweep stays finite by Firth's rule (1993): one imaginary draw for each player that is
    rated, shared among the matches by how much each bears on the fit. A whole draw in each match
    would drag a strong player towards every weak opponent that it swept. The intervals treat games
    as independent wins and losses, which errs on the wide side when many are drawn.
    """
    from scipy.optimize import minimize  # imported late, because most actors never need it
    from scipy.special import expit, log_expit

    names = list(dict.fromkeys(name for result in results for name in result[:2]))
    sides = np.array([[(name == r.a) - (name == r.b) for name in names] for r in results], float)
    free = np.array([name not in (fixed or names[:1]) for name in names])
    known_lead = sides @ np.array([fixed.get(name, 0.0) for name in names]) / _ELO_PER_LOGIT
    design = sides[:, free]
    played = np.array([result.games for result in results], float)
    played /= 1 + played * [
        r.score * (1 - r.score) * (misfit / _ELO_PER_LOGIT) ** 2 for r in results
    ]
    scored = played * [result.score for result in results]
    draws, logits = np.ones(len(results)), np.zeros(free.sum())

    def loss(logits: Array) -> tuple[float, Array]:
        lead, games, points = known_lead + design @ logits, played + draws, scored + draws / 2
        likelihood = points @ log_expit(lead) + (games - points) @ log_expit(-lead)
        return -likelihood, design.T @ (games * expit(lead) - points)

    def information(logits: Array) -> Array:
        lead = known_lead + design @ logits
        return (played + draws) * expit(lead) * expit(-lead)

    def curvature(logits: Array) -> Array:
        return design.T * information(logits) @ design

    for _ in range(_MOST_ROUNDS):
        logits = minimize(loss, logits, jac=True, hess=curvature, method="trust-exact").x
        spread = (design @ np.linalg.inv(curvature(logits)) * design).sum(1)
        before, draws = draws, information(logits) * spread
        if np.abs(draws - before).max() < 1e-3:
            break
    covariance = np.linalg.inv(curvature(logits))
    if not fixed:
        centring = (np.eye(len(names)) - 1 / len(names))[:, free]
        logits, covariance = centring @ logits, centring @ covariance @ centring.T
    margins = Z_95 * np.sqrt(np.diag(covariance))
    bounds = _ELO_PER_LOGIT * np.column_stack([logits, logits - margins, logits + margins])
    fitted = iter(bounds.tolist())
    return {n: Elo(*[fixed[n]] * 3) if n in fixed else Elo(*next(fitted)) for n in names}
