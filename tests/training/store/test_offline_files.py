import json
from collections import Counter

import numpy as np
import pytest
from helpers import cli, move_lists, outcome, random_game, train_config
from runs import BRIEF, INLINE, go_on, metrics, saved_state, stored_games, train

from uttt_zero import load_dataset, load_run
from uttt_zero.records.text_file import game_line, header
from uttt_zero.training.driver import selfplay_calls
from uttt_zero.training.replay import Replay, load_games, save_games, target_rows
from uttt_zero.training.replay.buffer import Ring
from uttt_zero.training.store import offline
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


@pytest.mark.parametrize("kind", ["labels", "games"])
def test_reuse_is_the_number_of_passes_over_every_position_across_a_resume(
    tmp_path, monkeypatch, kind
):
    games, seen, batch = [random_game(seed) for seed in range(12)], Counter(), Ring.batch
    lines = [game_line(game[-1].moves, "") for game in games]
    if kind == "labels":
        positions = [position for game in games for position in game[5:40]]
        labels = ({"position": p.digits, "value": 0, "best": p.legal_moves[0]} for p in positions)
        lines = [f"{json.dumps(label)}\n" for label in labels]
    (tmp_path / "file").write_text("".join(lines))

    def counting(self, numbers, rng):
        seen.update(numbers.tolist() if self.added > 100 else ())  # not the held-out rows
        return batch(self, numbers, rng)

    monkeypatch.setattr(Ring, "batch", counting)
    for module in (offline, selfplay_calls):
        monkeypatch.setattr(module, "CHUNK_GAMES", 2)
    words = ["learner.reuse=20", f"offline.file={tmp_path}/file", "learner.batch_size=64"]
    words += ["replay.window_share=1"] * (kind == "games")
    train(run := tmp_path / "run", *BRIEF, "budget.games=9999", *words, "budget.steps=40")
    go_on(run, "budget.steps=null")
    rows, short = saved_state(run).counters.learnable, Counter(seen.values())[19]
    assert (sorted(seen), short < 64) == ([*range(rows)], True)
    assert set(seen.values()) <= {19, 20}


def test_a_source_that_is_too_large_for_passes_says_so(tmp_path):
    lines = (game_line(random_game(seed)[-1].moves, "") for seed in range(20))
    (tmp_path / "file").write_text("".join(lines))
    words = f"offline.file={tmp_path}/file", "replay.window_share=1", "replay.capacity=1000"
    with pytest.warns(UserWarning, match="more positions than replay.capacity=1000"):
        assert train(tmp_path / "run", *WORDS, *words)["games"] == 20
