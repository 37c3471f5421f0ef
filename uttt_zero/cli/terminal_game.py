"""One game in a terminal, between any mix of people and machines."""

import sys
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from uttt_zero.arena.referee import verdict
from uttt_zero.cli.board_view import LEGEND, SIDE_STYLE, draw_board
from uttt_zero.cli.output import console
from uttt_zero.errors import InputError
from uttt_zero.files import user_path, write_atomically
from uttt_zero.game.notation import BOARD_NAMES, move_name
from uttt_zero.game.parsing import parse_position, read_move
from uttt_zero.game.position import Position, positions_to
from uttt_zero.game.text_file import game_line, header, read_text_file
from uttt_zero.players.engine import EnginePlayer, Forfeit
from uttt_zero.players.player import Player
from uttt_zero.players.spec import Conditions
from uttt_zero.settings import Notation, Rules

if TYPE_CHECKING:
    from uttt_zero.analysis.position import Analyst

HELP = "Type a move such as e5, or: undo, hint, moves, save FILE, load FILE, new, help, quit."


def load_game(name: str, rules: Rules, notation: Notation) -> Position:
    stated, lines = read_text_file(user_path(name))
    if stated not in (None, rules):
        raise InputError(f"{name} is a game of rules={stated}: start with that setting")
    if len(lines) > 1:
        raise InputError(f"{name} holds {len(lines)} games, and only one can be loaded")
    return parse_position(lines[0][1], rules=rules, notation=notation)


class TerminalGame:
    def __init__(
        self,
        start: Position,
        names: Mapping[str, str],
        machines: Mapping[str, Player],
        conditions: Conditions,
        notation: Notation,
        hint_player: str,
    ) -> None:
        """`names` and `machines` are by side. A side with no machine is a person's."""
        self._names, self._machines, self._conditions = names, machines, conditions
        self._notation, self._hint_player = notation, hint_player
        self._out = console()
        self._saved_files: set[str] = set()
        self._positions: list[Position] = []
        self._set(start)

    def play(self) -> None:
        """People are asked for a command even after the end, so that they can undo or save."""
        has_people = len(self._machines) < 2
        self._out.print(f"X: {self._names['X']}   O: {self._names['O']}\n{LEGEND}", soft_wrap=True)
        if has_people:
            self._out.print(HELP)
        self._show()
        while has_people or not self._is_over():
            position = self._positions[-1]
            if position.side in self._machines and not self._is_over():
                try:
                    self._make(self._machines[position.side].move(position))
                except Forfeit as fault:
                    self._out.print(f"{position.side} forfeits: it {fault}.", soft_wrap=True)
                    return
            elif not self._take_command():
                return

    def _take_command(self) -> bool:
        """False to quit."""
        try:
            line = input("> " if self._is_over() else f"{self._positions[-1].side}> ").strip()
        except EOFError:
            print()
            return False
        if not sys.stdin.isatty():
            print(line)  # so that a piped game reads like a typed one
        word, _, argument = line.lstrip("\ufeff").partition(" ")
        try:
            match word.lower():
                case "quit" | "exit" | "q":
                    return False
                case "" | "help" | "?":
                    self._out.print(HELP)
                case "undo" | "u":
                    self._undo()
                case "hint":
                    self._hint()
                case "moves":
                    self._out.print(
                        " ".join(sorted(map(move_name, self._positions[-1].legal_moves)))
                    )
                case "save":
                    self._save(_file_name("save", argument))
                case "load":
                    name = _file_name("load", argument)
                    self._set(load_game(name, self._conditions.rules, self._notation))
                    self._show()
                case "new":
                    self._set(Position(self._conditions.rules))
                    self._show()
                case _:
                    self._make_typed(word + argument)
        except (InputError, OSError) as error:
            self._out.print(f"No: {error}.", style="yellow", soft_wrap=True)
        return True

    def _is_over(self) -> bool:
        return verdict(self._positions[-1], self._conditions.dead_draws) is not None

    def _set(self, position: Position) -> None:
        if position.moves != ():
            self._refuse_with_an_engine()
        self._positions = positions_to(position)
        for machine in self._machines.values():
            machine.close()

    def _refuse_with_an_engine(self) -> None:
        if any(isinstance(machine, EnginePlayer) for machine in self._machines.values()):
            raise InputError("an engine's protocol cannot set a position, or take a move back")

    def _make_typed(self, text: str) -> None:
        if self._is_over():
            raise InputError("the game is over: undo, save, new or quit")
        self._make(read_move(text, self._positions[-1], self._notation))

    def _make(self, move: int) -> None:
        before = self._positions[-1]
        self._positions.append(before.play(move))
        self._out.print(f"\n{before.side} plays {move_name(move)}.", style=SIDE_STYLE[before.side])
        self._show()

    def _undo(self) -> None:
        """Back to the last time that a person was to move."""
        self._refuse_with_an_engine()
        turns = [
            i for i, past in enumerate(self._positions[:-1]) if past.side not in self._machines
        ]
        if not turns:
            raise InputError("there is no move of yours to take back")
        del self._positions[turns[-1] + 1 :]
        self._show()

    @cached_property
    def _analyst(self) -> "Analyst":
        from uttt_zero.analysis.position import Analyst  # imports torch

        game = self._conditions
        return Analyst(self._hint_player, game.rules, game.dead_draws, game.device)

    def _hint(self) -> None:
        from uttt_zero.cli.analysis_view import headline

        analysis = self._analyst.analyze(self._positions[-1])
        advice = "" if analysis.result else f"Hint: {analysis.moves[0].name}. "
        self._out.print(advice + headline(analysis), soft_wrap=True)

    def _save(self, name: str) -> None:
        path, position = user_path(name), self._positions[-1]
        if path.exists() and name not in self._saved_files:
            raise InputError(f"{name} already exists: choose another name")
        if not path.parent.is_dir():
            raise InputError(f"there is no folder {path.parent}")
        players = f"X: {self._names['X']}; O: {self._names['O']}"
        line = (
            f"{position.digits}\n" if position.moves is None else game_line(position.moves, players)
        )
        write_atomically(path, (header(position.rules) + line).encode(errors="replace"))
        self._saved_files.add(name)
        self._out.print(f"Saved in {name}.", soft_wrap=True)

    def _show(self) -> None:
        position = self._positions[-1]
        result = verdict(position, self._conditions.dead_draws)
        if result is None:
            board = position.forced_board
            place = "any open board" if board is None else f"the {BOARD_NAMES[board]} board"
            status = f"{position.side} to move, in {place}."
        elif result == "draw":
            status = (
                "A draw."
                if position.result
                else "A draw: no line of boards is left for either side."
            )
        else:
            status = f"{result} wins."
        self._out.print(draw_board(position))
        self._out.print(status, style="bold")


def _file_name(command: str, argument: str) -> str:
    if name := argument.strip().strip("\"'"):
        return name
    raise InputError(f"name a file, as in: {command} game.txt")
