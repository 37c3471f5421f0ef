"""Notes on games in progress, which become `Games` when those end."""

import numpy as np

from uttt_zero.arrays import Array
from uttt_zero.game.rules import MOVES, list_moves, play
from uttt_zero.jit import kernel
from uttt_zero.search.forest import SearchResult
from uttt_zero.training.games import POLICY_LEVELS, WDL_LEVELS, Games

# What has been noted of one game so far.
SHEET = np.dtype(
    [
        ("opening_length", np.uint8),
        ("policy_length", np.int16),
        ("moves", np.uint8, (MOVES,)),
        ("wdls", np.uint8, (MOVES, 3)),
        ("is_target", np.uint8, (MOVES,)),
        ("policies", np.uint8, (MOVES * (MOVES + 1) // 2,)),
    ],
    align=True,
)


@kernel
def note_and_play(
    states: Array, sheets: Array, games: Array, result: SearchResult, is_target: bool, legal: Array
) -> None:
    """`result` has a row for each of `games`."""
    for i in range(len(games)):
        state, sheet = states[games[i]], sheets[games[i]]
        sheet.moves[state.ply] = result.moves[i]
        sheet.is_target[state.ply] = is_target
        for outcome in range(3):
            sheet.wdls[state.ply, outcome] = round(WDL_LEVELS * result.wdl[i, outcome])
        if is_target:
            for j in range(list_moves(state, legal)):
                level = round(POLICY_LEVELS * np.sqrt(result.policy[i, legal[j]]))
                sheet.policies[sheet.policy_length] = 1 + level
                sheet.policy_length += 1
        play(state, result.moves[i])


def pack(states: Array, sheets: Array, step: int) -> Games:
    played = np.arange(MOVES) < states["ply"][:, None]
    policies = sheets["policies"][:, : sheets["policy_length"].max(initial=0)]
    return Games(
        lengths=states["ply"].astype(np.uint8),
        opening_lengths=sheets["opening_length"].copy(),
        policy_lengths=sheets["policy_length"].copy(),
        results=states["result"].copy(),
        steps=np.full(len(states), step, np.int64),
        moves=sheets["moves"][played],
        wdls=sheets["wdls"][played],
        is_target=sheets["is_target"][played].astype(np.bool_),
        policies=policies[policies > 0],
    )
