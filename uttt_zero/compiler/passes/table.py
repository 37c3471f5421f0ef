"""Fold whatever depends on one board's pattern alone into a table, with a row for each pattern.

This is partial evaluation. A second graph computes a row from a pattern, and the first looks it up.
"""

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.compiler.graph import FIRST_INPUT, Builder, Graph, Kind, Operation
from uttt_zero.compiler.passes.simplify import without_dead_code
from uttt_zero.game.constants import FORCED

MOST_COLUMNS = 512  # 40 MB
_BOARDS = np.arange(FORCED)
_NOT_FOLDED = -1  # as a bit mask, it has every board


def with_table(graph: Graph) -> tuple[Graph, Graph | None]:
    """Return what is left of a graph, and the graph of a row, if anything is worth folding."""
    row, boards, in_row = _fold(graph)
    is_folded = boards > 0
    is_folded[: FIRST_INPUT + graph.inputs] = False
    folded = [one for one in graph.operations if is_folded[one.results].any()]
    if all(one.kind == Kind.LOOKUP for one in folded):  # look-ups are tables already
        return graph, None

    rest, renamed = Builder(graph.inputs), np.arange(graph.values)
    columns: list[int] = []  # values of `row`

    def look_up(needed: Array) -> None:
        """Fetch values just before their first use, so that they are in the cache for it."""
        if new := [v for v in np.unique(in_row[needed[is_folded[needed]]]) if v not in columns]:
            numbers = len(columns) + np.arange(len(new))[None]
            found = rest.add(Kind.TABLE_LOOKUP, rest.inputs[_BOARDS, None], len(new), numbers)
            columns.extend(new)
            own = np.flatnonzero(is_folded & np.isin(in_row, new))
            renamed[own] = found[
                np.log2(boards[own]).astype(int), np.searchsorted(new, in_row[own])
            ]

    for one in graph.operations:
        if not is_folded[one.results].any():
            look_up(one.operands)
            rest.copy(one, renamed)
    look_up(graph.outputs)
    if len(columns) > MOST_COLUMNS:
        return graph, None
    graphs = rest.graph(renamed[graph.outputs]), row.graph(np.array(columns))
    return without_dead_code(graphs[0]), without_dead_code(graphs[1])


def _fold(graph: Graph) -> tuple[Builder, Array, Array]:
    """Build the graph of a row, in which the nine boards are one input.

    Return it, and for each old value the bit of its board and its value in that graph. A value
    that depends on weights alone has no bit, and is computed in both graphs.
    """
    row, boards, in_row = Builder(1), np.zeros(graph.values, int), np.arange(graph.values)
    boards[FIRST_INPUT : FIRST_INPUT + graph.inputs] = _NOT_FOLDED
    boards[FIRST_INPUT + _BOARDS], in_row[FIRST_INPUT + _BOARDS] = 1 << _BOARDS, FIRST_INPUT
    for one in graph.operations:
        own = np.bitwise_or.reduce(boards[one.operands], axis=1)
        if not own.any() or _treats_boards_alike(one, own, in_row):
            row.copy(one, in_row)
            boards[one.results] = own[:, None]
        else:
            boards[one.results] = _NOT_FOLDED
    return row, boards, in_row


def _treats_boards_alike(one: Operation, boards: Array, in_row: Array) -> bool:
    if not np.isin(boards, 1 << _BOARDS).all():
        return False
    by_board = [set(map(bytes, in_row[one.operands[boards == 1 << board]])) for board in _BOARDS]
    return all(items == by_board[0] for items in by_board)
