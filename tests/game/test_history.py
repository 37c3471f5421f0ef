import pytest
from helpers import RULES, random_game

from uttt_zero import InputError, Position, parse_position
from uttt_zero.game.history import moves_to
from uttt_zero.game.position import position_of, states_of


@pytest.mark.parametrize("rules", RULES)
def test_a_game_is_found_for_positions_of_every_stage(rules):
    for seed in range(8):
        for position in random_game(seed, rules)[seed % 4 : -1 : 4]:
            set_up = parse_position(position.digits, rules=rules)
            assert Position(rules).play(*moves_to(set_up)) == position
            assert set_up.moves is None


@pytest.mark.filterwarnings("ignore")
def test_a_position_that_no_game_reaches_is_refused():
    cells = ["0"] * 81
    cells[0], cells[80] = "1", "2"  # neither mark sends to the other's board
    with pytest.raises(InputError, match="no game was found"):
        moves_to(parse_position("".join(cells) + "0" * 9 + "180"))


def test_positions_that_differ_only_in_the_side_to_move_are_not_equal():
    other = states_of(position := random_game(0)[20])
    other["side"] ^= 1
    assert len({position, position_of(other, None), position_of(states_of(position), None)}) == 2
