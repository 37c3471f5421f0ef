"""Record the moves of games in progress, and pack those that end into `Games`."""

import numpy as np

from uttt_zero.base.arrays import Array
from uttt_zero.base.kernels.jit import kernel
from uttt_zero.game.rules import MOVES, list_moves, play
from uttt_zero.search.forest import SearchResult
from uttt_zero.training.replay.games import POLICY_LEVELS, SURPRISE_LEVELS, WDL_LEVELS, Games

GAME_RECORD = np.dtype(
    [
        ("family", np.int64),
        ("start_length", np.uint8),  # the opening length of the family's first game
        ("opening_length", np.uint8),
        ("policy_length", np.int16),
        ("moves", np.uint8, (MOVES,)),
        ("wdls", np.uint8, (MOVES, 3)),
        ("is_target", np.uint8, (MOVES,)),
        ("surprises", np.uint8, (MOVES,)),
        ("policies", np.uint8, (MOVES * (MOVES + 1) // 2,)),
    ],
    align=True,
)


@kernel
def record_and_play(
    states: Array, records: Array, games: Array, result: SearchResult, is_target: bool, legal: Array
) -> None:
    """Record and play the searched move in each of `games`. `result` has a row for each."""
    for i in range(len(games)):
        state, record = states[games[i]], records[games[i]]
        record.moves[state.ply] = result.moves[i]
        record.is_target[state.ply] = is_target
        for outcome in range(3):
            record.wdls[state.ply, outcome] = round(WDL_LEVELS * result.wdl[i, outcome])
        record.surprises[state.ply] = min(max(SURPRISE_LEVELS * result.divergence[i] + 0.5, 0), 255)
        if is_target:
            for j in range(list_moves(state, legal)):
                level = round(POLICY_LEVELS * np.sqrt(result.policy[i, legal[j]]))
                record.policies[record.policy_length] = 1 + level
                record.policy_length += 1
        play(state, result.moves[i])


def pack_games(states: Array, records: Array, step: int) -> Games:
    played = np.arange(MOVES) < states["ply"][:, None]
    policies = records["policies"][:, : records["policy_length"].max(initial=0)]
    return Games(
        lengths=states["ply"].astype(np.uint8),
        opening_lengths=records["opening_length"].copy(),
        policy_lengths=records["policy_length"].copy(),
        results=states["result"].copy(),
        steps=np.full(len(states), step, np.int64),
        families=records["family"].copy(),
        moves=records["moves"][played],
        wdls=records["wdls"][played],
        is_target=records["is_target"][played].astype(np.bool_),
        policies=policies[policies > 0],
        surprises=records["surprises"][played],
    )
