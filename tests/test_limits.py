"""Each limit of `docs/limits.md` is refused by name, before any work."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import DATA, ROOT, endgames, solve

from uttt_zero import InputError, Position, load_player
from uttt_zero.cli.main import run
from uttt_zero.game.encoding import encode_all
from uttt_zero.game.position import states_of
from uttt_zero.game.random_play import OPENINGS
from uttt_zero.game.symmetry import canonical_keys

TRAIN = "train experiment=smoke runtime=inline device=cpu"
ARENA = "arena workers=1 players=random,"


# By a row of the page's table: commands just past its limit, and what each is told.
LIMITS = {
    "Simulations or playouts": {
        f"{ARENA}uct@{{past}}": "1 to {limit},",
        f"{ARENA}net@{{past}}": "0 to {limit},",
        f"{TRAIN} search.simulations={{past}}": "search.simulations=.* equal to {limit}$",
    },
    "A player's time": {f"{ARENA}uct@{{past}}s": "up to {limit}s"},
    "`minimax`'s depth": {f"{ARENA}minimax@81": "depth up to {limit}"},
    "Players in an arena": {f"{ARENA}{'random,' * 200} games=2": " {limit} at most"},
    "Games of a match": {f"{ARENA}random games={{past}}": "games=.* equal to {limit}$"},
    "Games of a whole arena": {f"{ARENA}{'random,' * 5} games=1000000": " {limit:,} at most"},
    "`opening_plies`": {f"{ARENA}random opening_plies={{past}}": "plies=.* equal to {limit}$"},
    "Jobs of a": {
        "arena -m seed=range(0,1000000000)": " {limit:,} jobs",
        "arena -m seed=range(0,200) games=range(2,200,2)": " {limit:,} jobs",
    },
    "`learner.batch_size`": {f"{TRAIN} learner.batch_size={{past}}": "size=.* equal to {limit}$"},
    "A constant of": {f"{TRAIN} search.exploration={{past}}": "exploration=.* equal to {limit}$"},
    "A model": {f"{TRAIN} model.width={{past}}": "model.width=.* equal to {limit}$"},
    "A YAML file": {
        "train experiment=large.yaml": " {limit:,} bytes",
        "compare large.yaml": " {limit:,} bytes",
    },
    "Runs of a comparison": {"compare many.yaml": "more than {limit} runs"},
}


def stated(row, place=0):
    """A number in the last cell of the table's row that begins so."""
    [line] = re.findall(rf"^\| {re.escape(row)}.*", (ROOT / "docs/limits.md").read_text(), re.M)
    return int(re.findall(r"\d+(?:,\d{3})*", line.split("|")[-2])[place].replace(",", ""))


def assert_refused(command, said):
    with pytest.raises(InputError, match=said):
        run(command.split())
    assert not Path("runs").exists()


@pytest.mark.parametrize("row", LIMITS)
def test_the_limit_that_is_stated_is_the_one_that_is_refused_by_name(tmp_path, monkeypatch, row):
    monkeypatch.chdir(tmp_path)
    Path("large.yaml").write_text("- an item\n" * 100_001)
    Path("many.yaml").write_text(f"variants: {{a: , b: }}\nseeds: {[*range(501)]}")
    past = stated(row) + (2 if row.startswith("Games") else 1)
    for command, said in LIMITS[row].items():
        assert_refused(command.format(past=past), said.format(limit=stated(row)))


def test_the_other_limits_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert_refused(f"{ARENA}minimax@82", f"1 to {stated('`minimax`', 1)},")
    assert_refused(
        f"{ARENA}random games=1000000 opening_plies=4",
        f"gave only {stated('Games of a match', 1)}:",
    )
    assert_refused(f"{TRAIN} replay.capacity={10**12}", "GB for replay.capacity")
    assert_refused(f"{TRAIN} selfplay.games={10**10}", "GB for selfplay.games")
    assert_refused(f"{TRAIN} selfplay.actors={10**9}", "selfplay.actors.* cores")


def test_a_model_too_large_for_memory_is_refused_before_it_is_built(tmp_path, monkeypatch):
    monkeypatch.setattr("uttt_zero.training.driver.preflight.usable_memory", lambda: 16 * 10**9)
    with pytest.raises(InputError, match=r"weights, which need about \d+ GB"):
        run([*TRAIN.split(), "model.width=4096", "model.blocks=64", f"run.dir={tmp_path}"])


def test_a_deep_minimax_still_solves_endgames_and_plays_on_a_clock():
    player = load_player("minimax@81")
    for position in endgames("standard")[:10]:
        assert -solve(position.play(player.move(position))) == solve(position)
    assert player.move(Position(), seconds=0.01) in Position().legal_moves


def test_the_counts_of_openings_are_those_of_the_rules():
    positions = [Position()]
    for count in OPENINGS[1:5]:
        following = [position.play(move) for position in positions for move in position.legal_moves]
        keys = canonical_keys(encode_all(states_of(*following)))
        positions = list(dict(zip(keys, following, strict=True)).values())
        assert len(positions) == count


def test_status_imports_nothing_slow():
    script = (
        "import sys; from uttt_zero.cli.main import run; run(sys.argv[1:]); "
        "assert not {'torch', 'numba', 'ray', 'numpy'} & sys.modules.keys()"
    )
    folder = DATA / "releases" / "81f0161" / "run"
    subprocess.run([sys.executable, "-c", script, "status", f"run.dir={folder}"], check=True)
