// Build a position from a picture of its cells, and refuse one that no game could reach.

import { BOARD_NAMES, InputError, SIDES } from "./notation.js";
import { ANY_BOARD, DRAWN, FULL, HAS_LINE, maskOf, NINE, O, RUNNING, State, X } from "./rules.js";

const BOARD_STATES = ["open", "won by X", "won by O", "drawn"];

/**
 * @param {number[]} cells 81 of 0, 1 (X) or 2 (O)
 * @param {number[]} boards 9 of those, or 3 for a drawn one
 * @param {number} side
 * @param {number} forced
 * @param {import("./rules.js").Rules} rules
 */
export function setUp(cells, boards, side, forced, rules) {
  const [xCount, oCount] = [1, 2].map((mark) => cells.filter((cell) => cell === mark).length);
  if (xCount - oCount !== side) throw new InputError("the mark counts do not fit the side to move");
  const state = Object.assign(new State(rules), { side, ply: xCount + oCount });
  for (const player of [X, O]) {
    const marks = NINE.map((board) => maskOf((cell) => cells[9 * board + cell] === 1 + player));
    state.marks.set(marks, 9 * player);
    state.won[player] = maskOf((board) => HAS_LINE[marks[board]]);
    state.blocked[1 - player] = state.won[player] | maskOf((b) => !HAS_LINE[FULL ^ marks[b]]);
  }
  for (const board of NINE) checkBoard(state, board, boards[board]);
  if (HAS_LINE[state.won[side]] || !oneMoveMadeEveryLine(state.won[1 - side])) {
    throw new InputError("the game was played on after it was won");
  }
  state.closed = maskOf((board) => boards[board]);
  state.result = state.resultAfterMoveBy(1 - side);
  state.forced = boards[forced] ? ANY_BOARD : forced;
  if (state.result === RUNNING) {
    if (boards[forced]) throw new InputError("the forced board is closed");
    if (state.ply > 0 || forced !== ANY_BOARD) checkLastMove(state);
  }
  return state;
}

/** @param {State} state @param {number} board @param {number} claimed */
function checkBoard(state, board, claimed) {
  const name = `the ${BOARD_NAMES[board]} board`;
  const winners = [X, O].filter((player) => (state.won[player] >> board) & 1);
  if (
    winners.length > 1 ||
    winners.some((w) => !oneMoveMadeEveryLine(state.marks[9 * w + board]))
  ) {
    throw new InputError(`${name} was played on after it was won`);
  }
  const actual = winners.length ? 1 + winners[0] : state.emptyCells(board) ? RUNNING : DRAWN;
  if (claimed === actual) return;
  const objection = SIDES[claimed - 1] ? "who has no line" : `but is ${BOARD_STATES[actual]}`;
  throw new InputError(`${name} is marked as ${BOARD_STATES[claimed]}, ${objection}`);
}

/** It was in the cell that matches the forced board, or a closed one. @param {State} state */
function checkLastMove({ forced, closed, marks, side }) {
  const cells = forced === ANY_BOARD ? closed : 1 << forced;
  if (NINE.some((board) => marks[9 * (1 - side) + board] & cells)) return;
  const target = forced === ANY_BOARD ? "a free move" : `the ${BOARD_NAMES[forced]} board`;
  throw new InputError(`no mark of ${SIDES[1 - side]} could have sent ${SIDES[side]} to ${target}`);
}

/** @param {number} mask */
function oneMoveMadeEveryLine(mask) {
  return NINE.some((bit) => !HAS_LINE[mask & ~(1 << bit)]);
}
