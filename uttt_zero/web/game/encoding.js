// Encode a position for a net as ten integers, from the view of the player to move.

import { bitsOf, tableByMask } from "./rules.js";

export const CODE_LENGTH = 10;
const BOARD_DRAWN = 3 ** 9 + 2; // the mover's board is 2 less, and the opponent's 1 less
const TERNARY = tableByMask((mask) => bitsOf(mask).reduce((sum, cell) => sum + 3 ** cell, 0));

/**
 * @param {import("./rules.js").State} state
 * @param {Int32Array} codes
 */
export function encode(state, codes, start = 0) {
  const mover = state.side;
  const other = 1 - mover;
  for (let board = 0; board < 9; board++) {
    codes[start + board] =
      (state.closed >> board) & 1
        ? BOARD_DRAWN - 2 * ((state.won[mover] >> board) & 1) - ((state.won[other] >> board) & 1)
        : TERNARY[state.marks[9 * mover + board]] + 2 * TERNARY[state.marks[9 * other + board]];
  }
  codes[start + 9] = state.forced;
  return codes;
}
