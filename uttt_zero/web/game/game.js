// A game: a start, and legal moves from it.

import { BOARD_NAMES, InputError, NAMES } from "./notation.js";
import { ANY_BOARD, boardOf, RUNNING, X } from "./rules.js";

/** @import { State } from "./rules.js" */

/** A start and the moves from it. A game is immutable: playing returns a new one. */
export class Game {
  /** @param {State} start */
  constructor(start) {
    /** The start, and then the state after each move. */
    this.states = [start];
    /** @type {number[]} */
    this.moves = [];
  }

  get state() {
    return this.states[this.moves.length];
  }

  /** Return the game up to its first `count` moves. @param {number} count */
  upTo(count) {
    const [states, moves] = [this.states.slice(0, count + 1), this.moves.slice(0, count)];
    return Object.assign(new Game(states[0]), { states, moves });
  }

  /** @param {number} move */
  play(move) {
    requireLegal(this.state, move);
    const game = this.upTo(this.moves.length);
    game.states.push(this.state.after(move));
    game.moves.push(move);
    return game;
  }
}

/** Return whether a state is the one that games begin with. @param {State} state */
export const isEmptyBoard = ({ ply, side, forced }) =>
  ply === 0 && side === X && forced === ANY_BOARD;

/** Return the moves' names with spaces between them, as they are stored. @param {number[]} moves */
export const namesOf = (moves) => moves.map((move) => NAMES[move]).join(" ");

/** Return the moves that `namesOf` wrote. @param {string} names */
export function movesNamed(names) {
  return (names.match(/\S+/g) ?? []).map((name) => {
    if (!NAMES.includes(name)) throw new InputError(`no such cell: '${name.slice(0, 20)}'`);
    return NAMES.indexOf(name);
  });
}

/** @param {State} state @param {number} move */
export function requireLegal(state, move) {
  if (state.legalMoves().includes(move)) return;
  throw new InputError(`${NAMES[move]} is illegal: ${objection(state, move)}`);
}

/** Return the reason why a move is illegal. @param {State} state @param {number} move */
export function objection(state, move) {
  if (state.result !== RUNNING) return "the game is over";
  if (state.markAt(move)) return "the cell is taken";
  if (state.forced === ANY_BOARD) return `the ${BOARD_NAMES[boardOf(move)]} board is closed`;
  return `the move must be played in the ${BOARD_NAMES[state.forced]} board`;
}
