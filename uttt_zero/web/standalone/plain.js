// Plain 3×3 tic-tac-toe, which is CodinGame's first league. Its cells are the top left board's.

import { bitsOf, FULL, HAS_LINE } from "../game/rules.js";

/**
 * Return a perfect move if the turn is one of the plain game, or else undefined. Only the turn
 * after a first move of "0 0" fits both games, and the answer to it is legal in both.
 * @param {number[]} moves so far @param {number[]} legal in rising order
 */
export function plainMove(moves, legal) {
  const marks = [0, 0];
  moves.forEach((move, index) => {
    marks[(moves.length + index) % 2] |= 1 << move;
  });
  const [mine, theirs] = marks;
  const isPlain = moves.every((move) => move < 9) && String(legal) === String(open(mine, theirs));
  if (!isPlain) return undefined;
  // Of the best moves, it takes the one that leaves the opponent most ways to go wrong.
  const scores = legal.map((move) => {
    const next = mine | (1 << move);
    if (HAS_LINE[next]) return Infinity;
    const replies = open(next, theirs).map((reply) => value(next, theirs | (1 << reply)));
    return 100 * -value(theirs, next) + replies.reduce((sum, one) => sum + one, 0);
  });
  return legal[scores.indexOf(Math.max(...scores))];
}

/** @param {number} mine @param {number} theirs */
const open = (mine, theirs) => bitsOf(FULL & ~(mine | theirs));

/**
 * The value of each position solved so far, keyed by both sides' marks.
 * @type {Map<number, number>}
 */
const VALUES = new Map();

/**
 * Return 1, 0 or -1 for the side to move.
 * @param {number} mine @param {number} theirs @returns {number}
 */
function value(mine, theirs) {
  if (HAS_LINE[theirs]) return -1;
  if ((mine | theirs) === FULL) return 0;
  const key = (mine << 9) | theirs;
  const best =
    VALUES.get(key) ??
    Math.max(...open(mine, theirs).map((move) => -value(theirs, mine | (1 << move))));
  VALUES.set(key, best);
  return best;
}
