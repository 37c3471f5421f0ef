import json

import numpy as np
import pytest
from helpers import cli, move_lists, outcome, random_game, train_config
from runs import BRIEF, INLINE, go_on, metrics, stored_games, train

from uttt_zero import load_dataset, load_run
from uttt_zero.records.text_file import game_line, header
from uttt_zero.training.replay import Replay, load_games, save_games, target_rows
from uttt_zero.training.store.run_folder import RunFolder

pytestmark = pytest.mark.usefixtures("world")
WORDS = [*BRIEF, "budget.games=9999", "learner.batch_size=16"]


@pytest.fixture
def added(monkeypatch):
    """The rows of each replay buffer, after each addition."""
    buffers, add = {}, Replay.add

    def adding(self, *arguments):
        add(self, *arguments)
        buffers[self] = self._train._rows[: self._train.added]

    adding.__name__ = "add"
    monkeypatch.setattr(Replay, "add", adding)
    return buffers


def test_games_teach_their_moves_and_results(tmp_path):
    ends = [random_game(seed)[-1] for seed in range(12)]
    lines = [game_line(end.moves, "") for end in ends] + ["e5 d6\n"]
    (tmp_path / "games.txt").write_text(header("standard") + "".join(lines))
    with pytest.warns(UserWarning, match="1 of 13 records are no whole games"):
        status = train(
            tmp_path / "run",
            *WORDS,
            f"offline.file={tmp_path}/games.txt",
            "run.report_seconds=1e-9",
        )
    assert (status["state"], status["games"], status["steps"] > 50) == ("finished", 12, True)
    assert move_lists(stored_games(tmp_path / "run")) == [end.moves for end in ends]
    reports = metrics(tmp_path / "run", "progress")  # and the learning rate follows the share
    assert [line["share"] for line in reports] == pytest.approx(
        [line["steps"] / status["steps"] for line in reports], abs=0.03
    )
    dataset, end = load_dataset(tmp_path / "run"), ends[0]
    for ply, move in enumerate(end.moves):
        value = outcome(end) * (-1) ** (len(end.moves) - ply)
        assert (dataset[ply]["policy"][move], dataset[ply]["wdl"][1 - value]) == (
            1,
            pytest.approx(1),
        )


def test_labels_fill_the_buffer_again_at_a_resume_and_self_play_can_follow(
    tmp_path, added, recwarn
):
    positions = [position for seed in range(3) for position in random_game(seed)[1:40]]
    labels = [{"position": p.digits, "value": 0.5, "best": p.legal_moves[-1]} for p in positions]
    (file := tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, labels)))
    status = train(run := tmp_path / "run", *WORDS, f"offline.file={file}", "budget.games=100")
    assert (status["games"], status["steps"]) == (100, 98 * 3 // 16)
    assert go_on(run, "budget.games=125", "offline.then_selfplay=true")["games"] == 125
    rows, by_code = [*added.values()][-1][:115], {p.encode().tobytes(): p for p in positions}
    for row in rows:
        position = by_code[row["position"].astype(np.int64).tobytes()]
        assert tuple(np.flatnonzero(row["policy"])) == position.legal_moves
        assert (row["policy"].argmax(), row["ply"]) == (
            position.legal_moves[-1],
            len(position.moves),
        )
        assert row["wdl"].tolist() == [0.5, 0.5, 0]
    assert load_run(run).games["numbers"].tolist() == [*range(117, 125)]
    assert not [str(warning.message) for warning in recwarn]
    file.write_text(json.dumps(labels[0]))
    assert "is not the file that" in cli("train", f"run.dir={run}", "budget.games=200").stderr


def test_positions_without_labels_are_refused_with_the_command_that_makes_them(tmp_path):
    (tmp_path / "file").write_text("e5 d6\n")
    done = cli(*INLINE, *WORDS, f"offline.file={tmp_path}/file", f"run.dir={tmp_path}/run")
    assert (done.returncode, "uttt-zero label" in done.stderr) == (2, True)


def test_stored_games_without_estimates_are_refused_unless_only_results_are_learned(tmp_path):
    train(source := tmp_path / "source", *BRIEF, "budget.games=8")
    games = load_games(path := RunFolder(source).games(0))
    save_games(path, games := games._replace(wdls=0 * games.wdls), "standard")
    done = cli(*INLINE, *WORDS, f"offline.run={source}", f"run.dir={tmp_path}/run")
    assert (done.returncode, "wdls are all zero" in done.stderr) == (2, True)
    rows = target_rows(games, "standard", train_config("replay.td_lambda=1").replay)
    assert (rows["wdl"] == np.eye(3)[1 - rows["result"]]).all()
