"""The `uttt-zero label` command: have a player label positions, for a run to learn from."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

from uttt_zero.base.errors import InputError, printable
from uttt_zero.base.files import append_whole, claim, move_to_new, user_path, writing
from uttt_zero.base.terminal import show_progress
from uttt_zero.base.waiting import waiting
from uttt_zero.measuring.labelling import LabelConfig, label_positions, positions_to_label

_LABELS_A_WRITE = 16


def run(config: LabelConfig) -> None:
    path = user_path(str(config.out))
    # A partial file has another name, so that it is never taken for a complete one.
    unfinished = path.with_name(f"{path.name}.part")
    for taken in filter(Path.exists, (path, unfinished)):
        raise InputError(f"{taken} already exists: move it, or name another out=")
    with waiting("Reading the positions"):
        positions = positions_to_label(config)
    with writing(path, "Nothing was labelled."):
        path.parent.mkdir(parents=True, exist_ok=True)
    conditions, proven = config.model_copy(update={"rules": positions[0].rules}), list[bool]()
    labels = label_positions(positions, config.player, conditions, config.workers, config.seed)

    def write() -> Iterator[object]:
        while part := list(islice(labels, _LABELS_A_WRITE)):
            if not proven:
                with writing(path, "Nothing was labelled."):
                    claim(unfinished)
            append_whole(unfinished, "".join(one.line(config.player) for one in part).encode())
            proven.extend(label.is_proven for label in part)
            yield from part

    with closing(labels):
        show_progress(write(), "positions", len(positions))
    move_to_new(unfinished, path)
    summary = {"out": str(path), "positions": len(proven), "proven": sum(proven)}
    text = "Wrote {positions:,} labels to {out}, {proven:,} of them proven.".format_map(summary)
    print(json.dumps(summary) if config.format == "json" else printable(text))
