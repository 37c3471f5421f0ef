import json
from functools import partial

import numpy as np
import pytest
from helpers import RULES, solve, untrained

from uttt_zero import load_net, parse_position
from uttt_zero.game.position import states_of
from uttt_zero.game.rules import empty_cells_left
from uttt_zero.inference.parity import torch_prediction
from uttt_zero.training.evaluator.endgames import EndgameSuite, suite_path


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.slow
def test_the_endgame_suites_are_balanced_and_plain_minimax_agrees(rules):
    lines = [json.loads(line) for line in suite_path(rules).read_text().splitlines()]
    assert np.bincount([1 + line["value"] for line in lines]).tolist() == [200] * 3
    assert len({line["position"] for line in lines}) == 600
    positions = [parse_position(line["position"], rules=rules) for line in lines]
    sizes = [empty_cells_left(states_of(position)[0]) for position in positions]
    for index in np.argsort(sizes, kind="stable")[:4]:
        position, line = positions[index], lines[index]
        best = [m for m in position.legal_moves if solve(position.play(m)) == -line["value"]]
        assert (solve(position), best) == (line["value"], line["best"])


def test_the_ruler_tells_a_trained_net_from_chance():
    suite = EndgameSuite("standard")
    good, chance = (
        suite.score(partial(torch_prediction, net)) for net in (load_net(), untrained().build())
    )
    assert good["endgames/result"] > 0.6 > 0.4 > chance["endgames/result"] > 0.26
    assert good["endgames/move"] > chance["endgames/move"] + 0.15
