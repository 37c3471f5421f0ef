import json

import pytest
from helpers import RULES, cli

from uttt_zero import InputError, Position, analyze, export_net
from uttt_zero.cli.main import run
from uttt_zero.game.symmetry import MOVE_IMAGE
from uttt_zero.players.book import Book, open_book
from uttt_zero.players.engine import Turn, read_move, write_turn

PLAYER = "net-small@300"
WHOLE = {"kind": "book", "version": 1, "rules": "standard", "player": "", "moves": {"": "e5"}}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    path = tmp_path_factory.mktemp("book") / "book.json"
    run(["book", f"player={PLAYER}", "positions=40", "threads=1", f"out={path}"])
    return path


def test_a_book_has_the_searchs_move_for_distinct_lines_of_both_sides(made):
    book = open_book(str(made), "standard")
    assert len({min(map(tuple, MOVE_IMAGE[:, line].tolist())) for line in book.moves}) == 40
    assert {len(line) for line in book.moves} >= {0, 1, 2, 3}
    for line, move in book.moves.items():
        assert move == analyze(Position().play(*line), PLAYER).best


def test_a_book_has_only_lines_that_its_owner_would_play_into(made):
    moves = open_book(str(made), "standard").with_images()

    def follows(line, ply):
        wanted = [*line[:ply], moves[line[:ply]]]
        return list(line[: ply + 1]) in MOVE_IMAGE[:, wanted].tolist()

    for line in moves:
        plies = [range(side, len(line), 2) for side in (0, 1)]
        assert any(all(follows(line, ply) for ply in own) for own in plies)


def test_a_mirrored_line_gets_the_mirrored_move():
    line = Position().play("e5", "d6", "a8")
    moves = Book("standard", "", {line.moves[:2]: line.moves[2]}).with_images()
    for symmetry in range(8):
        image = line.transformed(symmetry).moves
        assert Position().play(*image[:2], moves[image[:2]]) in map(line.transformed, range(8))


@pytest.mark.parametrize("rules", RULES)
def test_the_shipped_books_open(rules):
    assert len(open_book(True, rules).moves) >= 100


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{", "damaged"),
        ([], "not a book"),
        (WHOLE | {"version": 2}, "upgrade"),
        (WHOLE | {"rules": "codingame"}, "rules=codingame, not standard"),
        (WHOLE | {"moves": {"e5": "a1"}}, "after 'e5': a1 is illegal"),
        (WHOLE | {"moves": {"e5": 4}}, "moves.e5"),
        (WHOLE | {"moves": {"z9": "e5"}}, "z9"),
        (WHOLE | {"moves": dict.fromkeys(map(str, range(10_001)), "e5")}, "at most 10000"),
    ],
)
def test_a_bad_book_is_refused_by_its_cause(content, cause, tmp_path):
    (path := tmp_path / "book").write_text(content if content == "{" else json.dumps(content))
    with pytest.raises(InputError, match=cause):
        open_book(str(path), "standard")


def test_a_book_is_never_read_from_standard_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="No such file"):
        open_book("-", "standard")


def test_a_book_replaces_no_file_unasked(made):
    before = made.read_bytes()
    with pytest.raises(InputError, match="overwrite=true"):
        run(["book", f"out={made}"])
    assert made.read_bytes() == before


@pytest.mark.slow
def test_the_engine_plays_from_a_book_and_then_thinks(tmp_path):
    Book("codingame", "", {(): 0}).save(path := tmp_path / "book.json")
    later = Position().play(0, 4)
    turns = write_turn(Turn(None, Position().legal_moves)) + write_turn(Turn(4, later.legal_moves))
    done = cli("engine", f"book={path}", "ponder=true", stdin=turns)
    first, second = map(read_move, done.stdout.splitlines())
    assert (done.returncode, first, second // 9) == (0, 0, 4)


@pytest.mark.slow
def test_a_site_has_a_book_only_if_one_is_its_own(made, tmp_path):
    def book_of(**keys):
        export_net("net-small", to="web", out=tmp_path, overwrite=True, **keys)
        return json.loads((tmp_path / "site.json").read_text())["book"]

    assert book_of() is None
    assert book_of(book=str(made))[""] == json.loads(made.read_text())["moves"][""]
    with pytest.raises(InputError, match="book= is for to=web"):
        export_net(to="onnx", out=tmp_path / "net.onnx", book=True)
