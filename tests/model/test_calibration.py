"""The forecast, and the draw calibration of a net without one."""

import math
from dataclasses import replace

import draws
import numpy as np
import onnxruntime
import pytest
import torch
from helpers import RULES, random_game

from uttt_zero import InputError, Position, analyze, export_net
from uttt_zero.base.files import find_checkpoint
from uttt_zero.game.position import states_of
from uttt_zero.game.rules import empty_cells_left
from uttt_zero.model.calibration import DrawCalibration, calibration_of
from uttt_zero.model.checkpoint import Checkpoint
from uttt_zero.model.forecast import Forecast

TRIPLED = DrawCalibration(shift=math.log(3))
NOTHING = [0, 0, 0, 0]
SAME = [1, -1, 0, 0]  # the log-odds of a win against a draw
HALVED = Forecast(simulations=100, weights=[[1, -1, 0, -math.log(2)], *[NOTHING] * 5])
VARYING = Forecast(
    simulations=100,
    weights=[
        [*SAME, 0.6, -0.3, -0.2],
        [0.5, 0, 0, 1],
        [0, 0.3, 0, -1, 0, 0.5, 0.3],
        [0, 0, -0.4],
        NOTHING,
        [0, 0, 0, 1],
        [0, 0, 0, 0, 0.5],
    ],
)


def saved_with(path, **origin):
    net = Checkpoint.load(find_checkpoint("net-small"))
    replace(net, origin=net.origin | {k: v.model_dump() for k, v in origin.items()}).save(path)
    return path


def test_a_draw_calibration_moves_the_draw_chance_and_keeps_certainties():
    def moved(calibration, *wdl):
        return pytest.approx(calibration.chances(np.array(wdl), 40, 1).tolist())

    assert moved(TRIPLED, 0.35, 0.5, 0.15) == [0.175, 0.75, 0.075]
    assert moved(DrawCalibration(slope=2), 0.375, 0.25, 0.375) == [0.45, 0.1, 0.45]
    for certain in np.eye(3).tolist():
        assert moved(TRIPLED, *certain) == certain


def test_a_forecast_knows_whose_turn_it_is_and_counts_visits_up_to_its_own():
    wdl = np.array([0.5, 0.3, 0.2])
    assert HALVED.chances(wdl, 40, 1) == pytest.approx(np.array([5, 6, 2]) / 13, abs=0.002)
    flattered = Forecast(simulations=100, weights=[[*SAME, 0, 0, -math.log(2)]])
    assert flattered.chances(wdl, 40, 1) == pytest.approx(np.array([5, 6, 8]) / 19, abs=0.002)
    few, many, more = (VARYING.chances(wdl, 40, visits).tolist() for visits in (10, 100, 10**6))
    assert few != many == more


@pytest.mark.parametrize(
    ("origin", "odds"),
    [({"draw_calibration": TRIPLED}, 3), ({"draw_calibration": TRIPLED, "forecast": HALVED}, 2)],
)
@pytest.mark.slow
def test_an_analysis_reports_either_but_searches_as_before(origin, odds, tmp_path):
    path, position = saved_with(tmp_path / "net.safetensors", **origin), random_game(0)[10]
    export_net(path, out=tmp_path / "net.onnx")
    before, after = analyze(position, "net-small@50"), analyze(position, f"{path}@50")
    assert [move.visits for move in after.moves] == [move.visits for move in before.moves]
    weighted = np.multiply(before.wdl, (1, odds, 1))
    assert after.wdl == after.moves[0].wdl == pytest.approx(weighted / weighted.sum(), abs=0.003)
    assert analyze(position, f"{tmp_path}/net.onnx@50").wdl == pytest.approx(after.wdl, abs=0.03)
    assert analyze(position, f"{path}@0") == analyze(position, "net-small@0")


@pytest.mark.parametrize("to", ["onnx", "pt2"])
@pytest.mark.slow
def test_an_export_gains_the_forecast_as_a_third_output(to, tmp_path):
    path, out = saved_with(tmp_path / "mine", forecast=VARYING), tmp_path / f"net.{to}"
    export_net(path, out=out, forecast=True)
    positions = random_game(0)[:-1]
    codes = np.array([position.encode() for position in positions])
    if to == "onnx":
        session = onnxruntime.InferenceSession(out)
        wdl, forecast = session.run(["wdl", "forecast"], {"position": codes})
    else:
        outputs = torch.export.load(out).module()(torch.tensor(codes))
        _, wdl, forecast = (output.detach().numpy() for output in outputs)
    cells = [empty_cells_left(states_of(position)[0]) for position in positions]
    assert forecast == pytest.approx(VARYING.chances(wdl, cells, 1), abs=1e-5)
    with pytest.raises(InputError, match="no forecast"):
        export_net("net-small", out=tmp_path / f"small.{to}", forecast=True)


@pytest.mark.parametrize("rules", RULES)
def test_the_shipped_nets_have_a_forecast(rules):
    assert isinstance(
        calibration_of(Checkpoint.load(find_checkpoint("net", rules)).origin), Forecast
    )


def test_the_shipped_net_expects_most_strong_games_to_be_drawn():
    position = Position().play("d9")  # an even opening
    assert analyze(position, "net@200").wdl[1] > analyze(position, "net@0").wdl[1] + 0.15


def test_the_fit_finds_the_forecast_behind_the_games():
    rng, seen = np.random.default_rng(0), np.zeros(30_000, draws.SEEN)
    seen["wdl"] = rng.dirichlet([2, 2, 2], len(seen))
    seen["empty_cells"], seen["visits"] = rng.integers(1, [82, 101], (len(seen), 2)).T
    looks = seen["wdl"], seen["empty_cells"], seen["visits"]
    truth = VARYING.chances(*looks)
    seen["outcome"] = rng.multinomial(1, truth).argmax(1)
    assert (
        abs(draws.fit(seen, 100).chances(*looks) - truth).mean()
        < 0.01
        < abs(looks[0] - truth).mean()
    )


def test_a_game_is_never_forecast_by_a_fit_that_saw_it():
    seen = np.zeros(500, draws.SEEN)
    seen["game"], seen["wdl"], seen["visits"] = np.arange(500) // 2, 1 / 3, 1
    is_odd = seen["game"] % draws.FOLDS == 0
    seen["outcome"] = np.where(is_odd, 0, 1)
    draw_chances = draws.held_back_chances(seen)[:, 1]
    assert draw_chances[is_odd] == pytest.approx(1, abs=0.01)
    assert draw_chances[~is_odd] == pytest.approx(0.75, abs=0.01)


def test_the_games_for_a_fit_have_each_movers_result():
    seen = draws.play(find_checkpoint("net-small"), 80, simulations=100)
    for game in range(80):
        outcomes = seen["outcome"][(seen["game"] == game) & (seen["stage"] == draws.NET_ALONE)]
        assert (outcomes[1:] + outcomes[:-1] == 2).all()
    for stage in (draws.NET_ALONE, draws.FULL_SEARCH):
        sure = seen[(seen["wdl"][:, 0] > 0.8) & (seen["stage"] == stage)]
        assert (sure["outcome"] == 0).mean() > 0.7


def test_the_report_takes_errors_by_game_and_leaves_out_thin_tenths():
    seen = np.zeros(510, draws.SEEN)
    seen["game"] = np.arange(510) // 5
    seen["outcome"] = seen["game"] % 4 == 0
    chances = np.where(seen["game"][:, None] < 100, [0.6, 0.35, 0.05], [0, 1, 0])
    [tenth] = draws.tenths(seen, chances, 1)
    assert tenth == pytest.approx((0.35, 0.25, 1.96 * math.sqrt(0.25 * 0.75 / 100)), abs=1e-4)
    assert draws.table({"It": [[], [tenth], []]}).endswith("| 10.0 ± 8.5 | too few games |")
