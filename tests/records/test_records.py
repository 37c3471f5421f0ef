"""Games and positions as people post and save them. The page reads the same cases."""

import random
import textwrap
import time

import pyspiel
import pytest
import records
from helpers import RULES, random_game
from hypothesis import given, settings
from hypothesis import strategies as st

from uttt_zero import InputError, parse_position
from uttt_zero.game.notation import move_name
from uttt_zero.players.openspiel import state_after
from uttt_zero.records import text_file
from uttt_zero.records.parsing import read_games, read_move, read_one
from uttt_zero.records.pieces import LONGEST_LINE
from uttt_zero.records.text_file import read_text_file


@pytest.mark.parametrize("case", records.CASES, ids=lambda case: case["name"])
def test_a_record_is_read_or_its_fault_is_named(case):
    records.check(case, records.outcomes(*records.question(case)))
    records.check_pasted(case, records.pasted(*records.question(case)))


def test_damaged_records_raise_nothing_else():
    found = [game for text in records.damaged(1500) for game in records.outcomes(*text)]
    assert all(bool(digits) != bool(error) for _, digits, _, error in found)
    assert 200 < sum(bool(error) for *_, error in found) < len(found) - 200


def test_no_word_among_the_moves_is_dropped_in_silence():
    questions = list(records.with_a_stray_word())
    assert len(questions) > 1000
    for question in questions:
        assert any(notes or error for *_, notes, error in records.outcomes(*question)), question


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from(RULES), st.integers(0, 81))
@pytest.mark.slow
def test_whatever_is_printed_can_be_pasted_back(seed, rules, ply):
    position = random_game(seed, rules)[: ply + 1][-1]
    for name, text in records.printed(position).items():
        pasted, notes, _ = read_one(text, rules, "auto")
        hides_cells = name == "board" and {"X", "O"} & set(position.boards)
        assert len(notes) == bool(hides_cells), name
        assert (pasted.side, pasted.legal_moves) == (position.side, position.legal_moves), name
        assert (pasted.boards, pasted.result) == (position.boards, position.result), name
        assert list(pasted.encode()[:9]) == list(position.encode()[:9]), name
        if not hides_cells:  # a picture cannot show where a finished game sent its loser
            assert pasted.digits[:91] == position.digits[:91], name
        if name in ("saved", "review"):
            assert pasted.moves == position.moves


@given(st.integers(0, 2**32), st.integers(5, 90), st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_numbered_games_are_told_apart_however_they_are_wrapped(seed, width, ending):
    games = [
        random_game(seed + i)[random.Random(seed + i).randint(1, 17) if i else -1] for i in range(3)
    ]
    lines = []
    for game in games:
        words = (f"{i // 2 + 1}. " * (i % 2 == 0) + move_name(m) for i, m in enumerate(game.moves))
        lines += textwrap.wrap(" ".join(words), width)
    found = read_games(ending.join(lines), None, "auto", "the text")
    assert [(game.position, game.notes) for game in found] == [(game, ()) for game in games]


@given(st.integers(0, 2**32), st.integers(1, 81))
def test_what_openspiel_writes_is_read(seed, ply):
    position = random_game(seed)[: ply + 1][-1]
    state = state_after(pyspiel.load_game("ultimate_tic_tac_toe"), position.moves)
    for text in (str(state.history()), state.history_str(), state.serialize()):
        assert parse_position(text, notation="openspiel") == position
    if position.result is None:
        assert parse_position(str(state)) == position


@pytest.mark.parametrize(
    ("typed", "notation"),
    [("D6.", "auto"), ("c/nw", "auto"), ("3,3", "row-col"), ("0", "openspiel"), ("36", "index")],
)
def test_a_typed_move_is_read(typed, notation):
    assert read_move(typed, parse_position("e5"), notation) == 36


def test_a_file_is_read_as_people_save_it(tmp_path):
    (tmp_path / "games").write_bytes(
        b"\xef\xbb\xbf# uttt-zero games version=1 rules=codingame\r\n\r\n"
        b"e5 d6 # caf\xe9\r  # alone\r\nstart\r\n"
    )
    games = read_games(read_text_file(tmp_path / "games"), None, "auto", "games")
    found = [(game.line, game.position.rules, game.position.moves) for game in games]
    assert found == [(3, "codingame", (40, 36)), (5, "codingame", ())]
    (tmp_path / "games").write_bytes("e5".encode("utf-16"))
    with pytest.raises(InputError, match="UTF-8"):
        read_text_file(tmp_path / "games")


def test_past_each_limit_is_a_refusal(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(text_file.MOST_BYTES + 1)
    with pytest.raises(InputError, match="over 64 MiB"):
        read_text_file(tmp_path / "large")
    for text, cause in [
        ("e5\n" * (text_file.MOST_LINES + 1), "over 1,000,000 lines"),
        ("[" + "0," * text_file.MOST_LINES + "0]", "over 1,000,000 games"),
        ("e5" + "," * LONGEST_LINE, "over 10,000 characters"),
    ]:
        with pytest.raises(InputError, match=cause):
            parse_position(text)


@pytest.mark.parametrize("line", ["", "# a comment", ",,,", "X to move", '[Tag{} "a"]'])
@pytest.mark.slow
def test_time_grows_as_the_lines_do(line):
    def seconds(count):
        text = "".join(line.format(i) + "\n" for i in range(count)) + "e5"
        start = time.process_time()
        assert parse_position(text).moves == (40,)
        return time.process_time() - start

    assert seconds(16_000) < 0.2 + 30 * seconds(1000)
