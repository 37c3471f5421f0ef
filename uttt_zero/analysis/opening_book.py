"""Grow an opening book, by searching the lines that its owner is likeliest to meet."""

import heapq
from collections.abc import Iterator
from itertools import count

from uttt_zero.analysis.analyst import Analysis, Analyst
from uttt_zero.game.position import Position
from uttt_zero.game.symmetry import MOVE_IMAGE
from uttt_zero.players.book import Book, Line

# The opponent is assumed to choose moves in proportion to this power of the visit counts. The power
# flattens them, because its preferences differ from the net's.
_SOFTNESS = 0.5


def grow(book: Book, analyst: Analyst) -> Iterator[Line]:
    """Fill an empty book for both sides, likeliest line first, and yield each added line."""
    order, searched = count(), dict[Line, Analysis]()
    queue: list[tuple[float, int, Line, str]] = [(-1.0, next(order), (), side) for side in "XO"]
    while queue:
        unlikelihood, _, line, owner = heapq.heappop(queue)
        if line not in searched:
            # The next likeliest lines are searched in step with it, to be ready at their turn.
            soon = (other for _, _, other, _ in heapq.nsmallest(analyst.seats - 1, queue))
            lines = [one for one in dict.fromkeys([line, *soon]) if one not in searched]
            positions = [Position(book.rules).play(*one) for one in lines]
            searched |= zip(lines, analyst.analyze(positions), strict=True)
        if line not in book.moves and (best := searched[line].best) is not None:
            book.moves[line] = best
            yield line
        for longer, chance in _next_lines(line, searched[line], owner).items():
            heapq.heappush(queue, (unlikelihood * chance, next(order), longer, owner))


def _next_lines(line: Line, analysis: Analysis, owner: str) -> dict[Line, float]:
    """Return the lines that are one move longer, with their probabilities.

    The book's `owner` plays only its best move. Symmetric lines are merged into one.
    """
    moves = analysis.moves[:1] if analysis.side == owner else analysis.moves
    weights = [(move.visits + move.prior + 1e-6) ** _SOFTNESS for move in moves]
    chances: dict[Line, float] = {}
    for move, weight in zip(moves, weights, strict=True):
        first_image = min(map(tuple, MOVE_IMAGE[:, [*line, move.move]].tolist()))
        chances[first_image] = chances.get(first_image, 0) + weight / sum(weights)
    return chances
