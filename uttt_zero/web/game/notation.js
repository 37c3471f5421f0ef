// Names for moves, boards and positions.

import { MOVES, NINE } from "./rules.js";

/** Text that cannot be used. The message is written for the person who gave it. */
export class InputError extends Error {}

/**
 * Return what `read` returns, or the InputError that it throws.
 * @template T @param {() => T} read
 */
export function attempt(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return error;
    throw error;
  }
}

export const SIDES = "XO";
export const FILES = "abcdefghi";
// biome-ignore format: laid out as on the board
export const BOARD_NAMES = [
  "top left", "top", "top right",
  "left", "centre", "right",
  "bottom left", "bottom", "bottom right",
];

/**
 * Return the move at a row and a column, counted from the top left.
 * @param {number} row @param {number} column
 */
export function moveAt(row, column) {
  const board = 3 * Math.floor(row / 3) + Math.floor(column / 3);
  return 9 * board + 3 * (row % 3) + (column % 3);
}

/** The move at each `9 * row + column`. The table is its own inverse. */
export const MOVE_AT = NINE.flatMap((row) => NINE.map((column) => moveAt(row, column)));

/** Each move's name, from `a1` at the bottom left to `i9`. @type {string[]} */
export const NAMES = new Array(MOVES);
for (const row of NINE) {
  for (const column of NINE) NAMES[moveAt(row, column)] = `${FILES[column]}${9 - row}`;
}

/** Return a position as uttt.ai's 93 digits. @param {import("./rules.js").State} state */
export function digitsOf(state) {
  const cells = NAMES.map((_, move) => state.markAt(move));
  const boards = NINE.map((board) => state.boardResult(board));
  return [...cells, ...boards, state.side + 1, state.forced, state.result].join("");
}
