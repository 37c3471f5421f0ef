// Read a position in any notation that the command line reads.

import { BOARD_NAMES, FILES, InputError, moveAt, NAMES, SIDES } from "./notation.js";
import { ANY_BOARD, boardOf, DRAWN, FULL, MOVES, RUNNING, State } from "./rules.js";
import { setUp } from "./setup.js";

/** @import { Rules } from "./rules.js" */
/** @typedef {"auto" | "index" | "board-cell" | "row-col"} Notation */

const COMPASS = ["nw", "n", "ne", "w", "c", "e", "sw", "s", "se"];
const RESULT_NAMES = ["a running game", "a win for X", "a win for O", "a draw"];
const HIGHEST_DIGITS = `${"2".repeat(MOVES)}${"3".repeat(9)}293`;
const SIDE_DIGIT = 90;

/**
 * Every position of the text in turn, and the moves between them.
 * @param {string} pasted
 * @param {Rules} rules
 * @param {Notation} notation what bare numbers are
 */
export function parsePosition(pasted, rules, notation = "auto") {
  let text = pasted.replace(/^[\s"'`]+|[\s"'`]+$/g, "").toLowerCase();
  if (/^(https?:\/\/|(www\.)?uttt\.ai)/.test(text)) text = linkContent(text);
  if (/^[0-9]{20,}$/.test(text)) return new Game(fromDigits(text, rules));
  if (/^[xo]\s*;/.test(text)) return new Game(fromUltimattt(text, rules));
  return new Game(new State(rules)).playText(text === "start" ? "" : text, notation);
}

/** A start and the moves from it. It never changes: playing returns a new one. */
export class Game {
  /** @param {State} start */
  constructor(start) {
    /** One more than there are moves. */
    this.states = [start];
    /** @type {number[]} */
    this.moves = [];
  }

  get state() {
    return this.states[this.moves.length];
  }

  /** Its first moves. @param {number} count */
  upTo(count) {
    const [states, moves] = [this.states.slice(0, count + 1), this.moves.slice(0, count)];
    return Object.assign(new Game(states[0]), { states, moves });
  }

  /** @param {number} move */
  play(move) {
    if (!this.state.legalMoves().includes(move)) {
      throw new InputError(`${NAMES[move]} is illegal: ${objection(this.state, move)}`);
    }
    const game = this.upTo(this.moves.length);
    game.states.push(this.state.after(move));
    game.moves.push(move);
    return game;
  }

  /** @param {string} text moves, in lower case @param {Notation} notation */
  playText(text, notation = "auto") {
    return moveWords(text, notation).reduce(
      (game, word) => {
        try {
          return game.play(readMove(word, game.state, notation));
        } catch (error) {
          if (!(error instanceof InputError)) throw error;
          throw new InputError(`move ${game.moves.length + 1}: ${error.message}`);
        }
      },
      /** @type {Game} */ (this),
    );
  }
}

/** Why a move is illegal. @param {State} state @param {number} move */
export function objection(state, move) {
  if (state.result !== RUNNING) return "the game is over";
  if (state.markAt(move)) return "the cell is taken";
  if (state.forced === ANY_BOARD) return `the ${BOARD_NAMES[boardOf(move)]} board is closed`;
  return `the move must be played in the ${BOARD_NAMES[state.forced]} board`;
}

/** @param {string} link */
function linkContent(link) {
  const query = new URLSearchParams(link.match(/^[^?#]*\?([^#]*)/)?.[1]);
  const content = query.get("actions") || query.get("state");
  if (!content) throw new InputError("the link has no state= or actions=");
  return content;
}

/** @param {string} text @param {Notation} notation */
function moveWords(text, notation) {
  let spaced = text
    .replace(/(?<![a-z0-9])[0-9]+\.+/g, " ") // move numbers
    .replace(/(?<=[0-9])(?=[a-z])/g, " "); // x38o22, or e5d6
  if (notation === "board-cell" || notation === "row-col") {
    spaced = spaced.replace(/\b([0-9])[\s,/-]+([0-9])\b/g, "$1$2");
  }
  return spaced.split(/[\s,;[\]()"']+/).filter(Boolean);
}

/** It need not be legal. @param {string} word @param {State} state @param {Notation} notation */
function readMove(word, state, notation) {
  if (/^[0-9]+$/.test(word)) return fromNumber(word, notation);
  if (/^[xo][0-9]{1,2}$/.test(word)) {
    const side = SIDES[state.side];
    if (word[0] !== side.toLowerCase()) throw new InputError(`${word}: it is ${side}'s turn`);
    return fromNumber(word.slice(1), "index");
  }
  if (/^[a-i]{2}$/.test(word)) return 9 * FILES.indexOf(word[0]) + FILES.indexOf(word[1]);
  const points = word.split("/").map((point) => COMPASS.indexOf(point));
  if (points.length === 2 && !points.includes(-1)) return 9 * points[0] + points[1];
  if (NAMES.includes(word)) return NAMES.indexOf(word);
  throw new InputError(`no such cell: '${word.slice(0, 20)}' (they run from a1 to i9)`);
}

/** @param {string} word @param {Notation} notation */
function fromNumber(word, notation) {
  if (notation === "auto") throw new InputError("bare numbers are ambiguous: say what they are");
  const [first, second] = [...word].map(Number);
  if (notation === "index" && word.length <= 2 && Number(word) < MOVES) return Number(word);
  if (notation === "board-cell" && /^[1-9]{2}$/.test(word)) return 9 * (first - 1) + second - 1;
  if (notation === "row-col" && /^[0-8]{2}$/.test(word)) return moveAt(first, second);
  throw new InputError(`no such cell in ${notation} notation: ${word.slice(0, 20)}`);
}

/** @param {string} text @param {Rules} rules */
function fromDigits(text, rules) {
  if (text.length !== HIGHEST_DIGITS.length) {
    throw new InputError(`${text.length} digits, ${HIGHEST_DIGITS.length} expected`);
  }
  const digits = [...text].map(Number);
  digits.forEach((digit, place) => {
    const [lowest, highest] = [Number(place === SIDE_DIGIT), Number(HIGHEST_DIGITS[place])];
    if (digit < lowest || digit > highest) {
      throw new InputError(`digit ${place + 1} is ${digit}, and should be ${lowest} to ${highest}`);
    }
  });
  const [side, forced, claimed] = digits.slice(SIDE_DIGIT);
  const [cells, boards] = [digits.slice(0, MOVES), digits.slice(MOVES, SIDE_DIGIT)];
  const state = setUp(cells, boards, side - 1, forced, rules);
  // uttt.ai knows no tie-break, so it writes a draw where CodinGame's rules see a winner.
  const isTieBreak = state.mostBoardsWins && claimed === DRAWN && state.closed === FULL;
  if (claimed !== state.result && !isTieBreak) {
    throw new InputError(
      `the last digit says ${RESULT_NAMES[claimed]}, but under the ${rules} rules the boards ` +
        `show ${RESULT_NAMES[state.result]}`,
    );
  }
  return state;
}

/** @param {string} text @param {Rules} rules */
function fromUltimattt(text, rules) {
  const match = text.replace(/\s/g, "").match(/^([xo]);([xo.@#]{9});((?:[xo.]{9}\/){8}[xo.]{9})$/);
  if (!match) {
    throw new InputError(
      "side;boards;cells needs X or O, then 9 of XO.@#, then nine groups of 9 of XO. " +
        "with / between them",
    );
  }
  const [, side, boards, cells] = match;
  return setUp(
    [...cells.replaceAll("/", "")].map((mark) => ".xo".indexOf(mark)),
    [...boards.replaceAll("@", ".")].map((mark) => ".xo#".indexOf(mark)),
    "xo".indexOf(side),
    boards.split("@").length === 2 ? boards.indexOf("@") : ANY_BOARD,
    rules,
  );
}
