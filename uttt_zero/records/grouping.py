"""Group the lines of a text into records, as far as the layout shows which belong together."""

from collections.abc import Iterable, Iterator

from uttt_zero.records.move_lists import count_moves
from uttt_zero.records.pieces import Record
from uttt_zero.records.tokens import value_of


def blocks_of(pieces: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield blocks of pieces: each is one record, or move lines that may be one game or several."""
    block: list[Record] = []
    above = Record("caption", 0)  # captions that belong to the next record
    for piece in pieces:
        if piece.kind == "caption":
            is_ours = block and (block[0].kind == "picture" or "result" in piece.tags)
            _add(block[0] if is_ours else above, piece)
            continue
        if block and _continues(block, piece):
            for later in (*block[1:], piece):
                _add(block[0], later)
            del block[1:]
            continue
        if piece.kind == "moves":
            _drop_label(piece)
        if block and _may_continue(block[-1], piece):
            block.append(piece)
            continue
        if piece.kind == "picture" and block and _announces(block[-1], piece):
            block.pop()
        if block:
            yield block
        block = [] if piece.kind == "heading" else [piece]
        if block:
            piece.tags, piece.captions = above.tags | piece.tags, above.captions
            above = Record("caption", 0)
    if block:
        yield block


def joined(pieces: list[Record]) -> Record:
    whole = Record(pieces[0].kind, pieces[0].line)
    for piece in pieces:
        _add(whole, piece)
    return whole


def numbers_of(record: Record) -> list[int]:
    return [value_of(token) for token in record.tokens if token.kind == "number"]


def _add(whole: Record, piece: Record) -> None:
    whole.tokens += piece.tokens
    whole.tags |= piece.tags
    whole.rows += piece.rows
    whole.captions += piece.captions
    whole.notes += piece.notes


def _has_ended(record: Record) -> bool:
    """Return whether a record ends in a result, or has more tokens than any game.

    The limit matters because each further join would take longer.
    """
    return len(record.tokens) > 1000 or any(token.kind == "result" for token in record.tokens[-1:])


def _continues(block: list[Record], piece: Record) -> bool:
    first = block[0]
    if piece.kind == "picture":
        return first.kind == "picture" and len(first.rows) < 9
    if piece.kind == "tags":
        is_new = first.tokens or first.tags.keys() & piece.tags.keys()
        return first.kind == "tags" and not is_new
    if piece.kind not in ("moves", "row") or first.kind not in ("moves", "row", "tags"):
        return False
    if all(token.kind == "result" for token in piece.tokens):
        return len(block) == 1 and not _has_ended(first)
    if _has_ended(block[-1]) or piece.tags.get("game") not in (None, first.tags.get("game")):
        return False
    before, now = numbers_of(first), numbers_of(piece)
    if not (before and now):
        return first.kind == "tags" or first.kind == piece.kind == "row"
    is_reply = piece.tokens[0].text.endswith("..") or ("side", "o") in piece.tokens[:2]
    return now[0] > before[0] or (now[0] == before[0] and is_reply)


def _may_continue(last: Record, piece: Record) -> bool:
    is_numbered = piece.tokens[:1] and piece.tokens[0].kind == "number"
    is_first_move = is_numbered and numbers_of(piece)[0] < 2
    return last.kind == piece.kind == "moves" and not (_has_ended(last) or is_first_move)


def _drop_label(piece: Record) -> None:
    """Remove a line's only number if over two moves follow it: it numbers the game, not a move."""
    is_labelled = piece.tokens[0].kind == "number" and len(numbers_of(piece)) == 1
    if is_labelled and count_moves(piece.tokens) > 2 and numbers_of(piece)[0] <= piece.line:
        piece.kind = "whole"
        del piece.tokens[0]


def _announces(last: Record, picture: Record) -> bool:
    """Return whether `last` is the line, such as "X plays e5", that `play` prints above a board."""
    is_one_move = [token.kind for token in last.tokens] == ["side", "move"]
    return last.kind == "moves" and is_one_move and picture.line - last.line <= 2
