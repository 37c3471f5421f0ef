import pytest
from helpers import cli, move_lists, play_games, random_game, train_config
from runs import BRIEF, INLINE, stored_games, train

from uttt_zero import Position, parse_position
from uttt_zero.base.own.code import admit

LATE = random_game(0)[24]


def set_up(rng, count):
    return [parse_position(LATE.digits)] * count


def finished(rng, count):
    return [random_game(0)[-1]] * count


def texts(rng, count):
    return ["e5"] * count


def test_games_and_their_restarts_begin_at_a_users_position():
    config = train_config(
        f"selfplay.starts._target_={__name__}.set_up", "selfplay.restart_share=0.5"
    )
    admit(config.model_dump())
    games = play_games(config, 40)
    assert all(Position().play(*moves[:24]) == LATE for moves in move_lists(games))
    assert games.opening_lengths.min() == 24 < games.opening_lengths.max()


@pytest.mark.slow
def test_a_run_starts_its_games_from_a_file(tmp_path):
    (tmp_path / "starts.txt").write_text("1. e5 d6\n1. a1 a3 a9\n")
    words = f"selfplay.starts={tmp_path}/starts.txt", "gate.learn=false", "budget.games=30"
    train(tmp_path / "run", *BRIEF, *words)
    games = stored_games(tmp_path / "run")
    pairs = zip(move_lists(games), games.opening_lengths, strict=True)
    assert {moves[:length] for moves, length in pairs} == {(40, 36), (60, 54, 0)}


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (f"{{_target_: {__name__}.finished}}", "the game is over"),
        (f"{{_target_: {__name__}.texts}}", "should return 16 Positions, not 16 of type str"),
        ("nowhere.txt", "cannot read nowhere.txt"),
    ],
)
def test_bad_starts_are_refused_before_the_run(tmp_path, value, cause):
    done = cli(*INLINE, "budget.games=9", f"run.dir={tmp_path}/run", f"selfplay.starts={value}")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "run").exists()
