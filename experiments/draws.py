"""Teach a net its forecast, and check it: `python experiments/draws.py NET FOLDER [GAMES]`.

The net plays itself on all cores, at 2,000 simulations a move. All games teach the forecast, and
each tests one that was fitted without it. FOLDER gets the net with its forecast, and a plot.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.special import log_softmax

from uttt_zero.analysis.analyst import wdl_of
from uttt_zero.arena.referee import final_result
from uttt_zero.arena.statistics import Z_95
from uttt_zero.base.arrays import Array
from uttt_zero.base.errors import InputError
from uttt_zero.base.files import find_checkpoint
from uttt_zero.base.hardware import usable_cpus
from uttt_zero.base.settings import naming_bad_keys
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import Position, states_of
from uttt_zero.game.rules import empty_cells_left
from uttt_zero.model.calibration import FORECAST_KEY
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.forecast import CONTEXTS, TERMS, Forecast, inputs_of
from uttt_zero.players.net import SearchPlayer, near_equal_moves
from uttt_zero.players.spec import load_player
from uttt_zero.search.play_settings import Budget
from uttt_zero.search.tree import UNPROVEN

SIMULATIONS = 2000
RANDOM_PLIES, VARIED_PLIES = 6, 6  # a game starts with up to this many of each
FEWEST_GAMES = 30  # in all, and in a tenth that is reported
FOLDS = 5
OUTCOMES = ("Win", "Draw", "Loss")
NET_ALONE, FULL_SEARCH = 0, 3
_RIDGE = 1e-5

# One look at a position, for its mover. A search's is at its best move, unless that is proven.
SEEN = np.dtype(
    [(name, np.int32) for name in ("game", "stage", "empty_cells", "visits", "outcome")]
    + [("wdl", np.float64, 3)]
)


class Tenth(NamedTuple):
    predicted: float
    real: float
    margin: float  # of their difference, at 95%


def play(source: Path, games: int, simulations: int = SIMULATIONS) -> Array:
    """SEEN [n]."""
    rules, threads = Checkpoint.load(source).rules, usable_cpus()
    players = [load_player(f"{source}@{simulations}", rules=rules) for _ in range(threads)]

    def play_share(thread: int) -> list[Array]:
        player = cast(SearchPlayer, players[thread])
        return [_play_game(player, game) for game in range(thread, games, threads)]

    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate(
            [game for share in pool.map(play_share, range(threads)) for game in share]
        )


def _play_game(player: SearchPlayer, game: int) -> Array:
    rng, search, channel = (
        np.random.default_rng(game),
        player.thinker,
        player.net.backend.channel(1),
    )
    position, full = Position(player.net.rules), int(player.budget.effort)
    for _ in range(rng.integers(RANDOM_PLIES + 1)):
        position = position.play(int(rng.choice(position.legal_moves)))
    player.new_game(game)
    looks, sides, turn = [], list[str](), 0
    while not (result := final_result(position, dead_draws=True)):
        states = states_of(position)
        cells = empty_cells_left(states[0])
        looks.append((game, NET_ALONE, cells, 1, 0, channel(encode_all(states)).wdl[0].copy()))
        search.forget()
        for stage, more in enumerate(np.diff([0, full // 100, full // 10, full]), start=1):
            search.think([position], Budget(effort=max(1, more)))
            best = search.moves()[0]
            if best["proof"] == UNPROVEN and best["visits"]:
                wdl = wdl_of(-best["value"], best["draw"])
                looks.append((game, stage, cells, int(best["visits"]), 0, wdl))
        sides += [position.side] * (len(looks) - len(sides))
        moves = near_equal_moves(search.moves())
        move = int(rng.choice(moves) if turn < VARIED_PLIES else moves[0])
        position, turn = position.play(move), turn + 1
    seen = np.array(looks, SEEN)
    seen["outcome"] = [1 if result == "draw" else 0 if result == side else 2 for side in sides]
    return seen


def fit(seen: Array, simulations: int = SIMULATIONS) -> Forecast:
    """Multinomial logistic regression, by Newton's method."""
    inputs = inputs_of(seen["wdl"], seen["empty_cells"], seen["visits"], simulations)
    rows, targets = inputs.reshape(-1, size := CONTEXTS * TERMS), np.eye(3)[seen["outcome"]]

    def log_chances(weights: Array) -> Array:
        return log_softmax((rows @ weights).reshape(-1, 3), axis=1)

    def loss(weights: Array) -> tuple[float, Array]:
        logs = log_chances(weights)
        gradient = (np.exp(logs) - targets).ravel() @ rows / len(seen) + 2 * _RIDGE * weights
        return -(logs * targets).sum() / len(seen) + _RIDGE * weights @ weights, gradient

    def curvature(weights: Array) -> Array:
        weighted = inputs * np.exp(log_chances(weights))[..., None]
        means = weighted.sum(1)
        covariance = weighted.reshape(-1, size).T @ rows - means.T @ means
        return covariance / len(seen) + 2 * _RIDGE * np.eye(size)

    start, options = np.zeros(size), {"gtol": 1e-6, "initial_trust_radius": 10}
    weights = minimize(
        loss, start, jac=True, hess=curvature, method="trust-exact", options=options
    ).x
    with naming_bad_keys("the fit"):
        return Forecast(
            simulations=simulations, weights=weights.reshape(CONTEXTS, TERMS).round(4).tolist()
        )


def held_back_chances(seen: Array) -> Array:
    """[n, 3]. Each game's are from a forecast that was fitted without it."""
    chances = np.empty_like(seen["wdl"])
    for fold in range(FOLDS):
        rows = seen["game"] % FOLDS == fold
        own, forecast = seen[rows], fit(seen[~rows])
        chances[rows] = forecast.chances(own["wdl"], own["empty_cells"], own["visits"])
    return chances


def tenths(seen: Array, chances: Array, outcome: int) -> list[Tenth]:
    """Those that enough games reach. A game's positions share its result, so errors are by game."""
    predicted, real, found = chances[:, outcome], seen["outcome"] == outcome, []
    for tenth in range(10):
        rows = np.minimum(10 * predicted, 9).astype(int) == tenth
        if len(np.unique(seen["game"][rows])) >= FEWEST_GAMES:
            errors = real[rows] - predicted[rows]
            by_game = np.bincount(seen["game"][rows], errors - errors.mean())
            margin = Z_95 * float(np.linalg.norm(by_game)) / rows.sum()
            found.append(Tenth(predicted[rows].mean(), real[rows].mean(), margin))
    return found


def curves(seen: Array, forecasts: Array) -> dict[str, list[list[Tenth]]]:
    """By outcome."""
    found = {}
    for name, stage in {"The net alone": NET_ALONE, "A search": FULL_SEARCH}.items():
        own, taught = seen[rows := seen["stage"] == stage], forecasts[rows]
        for label, chances in {f"{name}, forecast": taught, f"{name}, raw": own["wdl"]}.items():
            found[label] = [tenths(own, chances, outcome) for outcome in range(3)]
    return found


def table(found: dict[str, list[list[Tenth]]]) -> str:
    def worst(own: list[Tenth]) -> str:
        gaps = [(abs(tenth.real - tenth.predicted), tenth.margin) for tenth in own]
        return "{:.1f} ± {:.1f}".format(*np.multiply(max(gaps), 100)) if gaps else "too few games"

    rows = [f"| {label} | {' | '.join(map(worst, own))} |" for label, own in found.items()]
    heading = f"| The worst tenth's error, in points | {' | '.join(OUTCOMES)} |"
    return "\n".join([heading, "|---|---|---|---|", *rows])


def plot(found: dict[str, list[list[Tenth]]]) -> Figure:
    figure = Figure(figsize=(10, 3.4), dpi=90, layout="constrained")
    charts = figure.subplots(1, 3, sharey=True)
    for outcome, axes in enumerate(charts):
        axes.fill_between([0, 1], [-0.05, 0.95], [0.05, 1.05], color="0.9")
        for number, (label, own) in enumerate(found.items()):
            predicted, real, _ = np.reshape(own[outcome], (-1, 3)).T
            style = ":" if label.endswith("raw") else "o-"
            axes.plot(predicted, real, style, color=f"C{number // 2}", label=label, markersize=4)
        axes.set(title=OUTCOMES[outcome], xlabel="Predicted", xlim=(0, 1), ylim=(0, 1))
    charts[0].set_ylabel("In held-back games")
    charts[0].legend(frameon=False, fontsize="small")
    return figure


def teach(source: Path, seen: Array, folder: Path) -> None:
    net, forecast = Checkpoint.load(source), fit(seen)
    taught = replace(net, origin=net.origin | {FORECAST_KEY: forecast.model_dump()})
    taught.save(path := folder / "calibrated.safetensors")
    found = curves(seen, held_back_chances(seen))
    plot(found).savefig(folder / "draws.png")
    print(f"{table(found)}\n\nWrote {path}")


def main(net: str = "", folder: str = "", games: str = "2000") -> None:
    if not (folder and games.isdecimal() and int(games) >= FEWEST_GAMES):
        sys.exit(f"{__doc__}GAMES is at least {FEWEST_GAMES}.")
    try:
        Checkpoint.load(source := find_checkpoint(net))
        Path(folder).mkdir(parents=True, exist_ok=True)
        teach(source, play(source, int(games)), Path(folder))
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:4])
