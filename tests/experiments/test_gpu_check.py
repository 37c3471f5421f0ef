import gpu_check
import pytest


@pytest.mark.parametrize(
    ("selfplay", "replay", "learner", "use", "part"),
    [
        (0.5, 0.1, 0.98, 0.9, "the learner"),
        (0.99, 0.1, 0.9, 0.95, "the card"),
        (0.99, 0.1, 0.3, 0.2, "the CPU's trees"),
        (0.4, 0.95, 0.3, 0.2, "the replay buffer"),
        (0.4, 0.1, 0.3, 0.2, "the driver"),
    ],
)
def test_the_report_names_the_part_that_limits_a_run(selfplay, replay, learner, use, part):
    busy = {"busy/selfplay": selfplay, "busy/replay": replay, "busy/learner": learner}
    speeds = {f"speed/{unit}": 1000 for unit in ("simulations", "games", "samples")}
    lines = [{"kind": "progress", "share": 0.1}, {"kind": "progress", "share": 0.5} | busy | speeds]
    *_, card, limit = gpu_check.describe_run(lines, use)
    assert card.endswith(f"{use:.0%}")
    assert limit.startswith(f"limited by {part}")


@pytest.mark.parametrize(("answer", "use"), [("7\\n93", [0.93]), ("[N/A]", [])])
def test_the_cards_use_is_read_where_it_is_told(tmp_path, monkeypatch, answer, use):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert gpu_check.card_use() == []
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\nprintf '{answer}'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert gpu_check.card_use() == use


def test_gpu_check_does_not_pass_by_skipping_everything(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(SystemExit, match="finds no such device"):
        gpu_check.main()
