// The notations of a move. A list of moves is read by playing it.

import { attempt, FILES, InputError, moveAt, NAMES, SIDES } from "./notation.js";
import { ANY_BOARD, MOVES, RUNNING } from "./rules.js";
import { BOARD_AND_CELL, isNumeric, numberIn, POINT, WINS } from "./tokens.js";

/** @import { Game } from "./game.js" */
/** @import { State } from "./rules.js" */
/** @import { Notation, Token } from "./tokens.js" */
/**
 * @typedef {{game: Game, notes: string[], result: string}} Reading
 * @typedef {[RegExp, (...parts: string[]) => number]} Spelling
 */

// So few moves are often legal in a notation by chance.
const LEAST_MOVES_TO_TELL = 5;
const COMPASS = ["nw", "n", "ne", "w", "c", "e", "sw", "s", "se"];
const FROM_THE_TOP =
  "a move such as b2a1 was read as a board and then a cell, with rows counted from the top: " +
  "if they count from the bottom, this is the game's mirror image";
const TWO_NAMES = new RegExp(`^${BOARD_AND_CELL}$`);

/** @type {Spelling} */
const FROM_ZERO = [/^([0-8])-?([0-8])$/, (board, cell) => 9 * +board + +cell];
/** The spellings that need no notation to be named. @type {Spelling[]} */
const PLAIN = [
  [TWO_NAMES, (a, b, c, d) => 9 * FILES.indexOf(a) + 27 * +b + FILES.indexOf(c) + 3 * +d - 30],
  [/^([a-i][1-9])$/, (name) => NAMES.indexOf(name)],
  [/^[xo](\d\d?)$/, Number],
  [/^([a-i])([a-i])$/, (board, cell) => 9 * FILES.indexOf(board) + FILES.indexOf(cell)],
  [new RegExp(`^(${POINT})[/-](${POINT})$`), (b, c) => 9 * COMPASS.indexOf(b) + COMPASS.indexOf(c)],
  [/^@([0-8])([0-2])([0-2])$/, (board, row, column) => 9 * +board + 3 * +row + +column],
];
/** @type {Record<string, Spelling>} */
const NAMED = {
  index: [/^(\d\d?)$/, Number],
  "board-cell": [/^([1-9])-?([1-9])$/, (board, cell) => 9 * +board + +cell - 10],
  "board-cell-0": FROM_ZERO,
  "row-col": [/^([0-8])-?([0-8])$/, (row, column) => moveAt(+row, +column)],
  openspiel: FROM_ZERO,
  "letter-cell": [/^([a-i])([1-9])$/, (board, cell) => 9 * FILES.indexOf(board) + +cell - 1],
};
const NUMERIC = /** @type {Notation[]} */ (Object.keys(NAMED).filter((n) => n !== "letter-cell"));

/** A move that cannot be played. */
export class MoveError extends InputError {
  /** @param {string} reason @param {Game} before the moves that could be played */
  constructor(reason, before) {
    super(`move ${before.moves.length + 1}: ${reason}`);
    this.reason = reason;
    this.before = before;
  }

  /** @param {string} notation */
  readAs(notation) {
    return new MoveError(`${this.reason} (read as notation=${notation})`, this.before);
  }
}

/**
 * Play a list of moves. With "auto", read them in the one notation that makes them legal.
 * @param {Token[]} written @param {Game} start @param {Notation} notation @returns {Reading}
 */
export function playMoves(written, start, notation) {
  const tokens = withoutFullStops(written);
  const words = tokens.filter(({ kind }) => kind === "move");
  if (notation !== "auto") return play(tokens, start, notation);
  const readAs = (/** @type {Notation} */ name) => attempt(() => play(tokens, start, name));
  if (!words.length || !words.every(isNumeric)) {
    const reading = readAs("auto");
    if (!(reading instanceof InputError)) return reading;
    const other = readAs("letter-cell");
    if (other instanceof InputError)
      throw furthest(["auto", "letter-cell"], readAs, start) ?? reading;
    if (words.length >= LEAST_MOVES_TO_TELL) return told(other, "letter-cell");
    const { reason, before } = /** @type {MoveError} */ (reading);
    throw new MoveError(`${reason} (the moves are legal as notation=letter-cell)`, before);
  }
  const isUtn = words.every(({ text }) => text.includes("-"));
  const names = NUMERIC.filter((name) => !isUtn || name === "board-cell" || name === "row-col");
  const legal = names.filter((name) => !(readAs(name) instanceof InputError));
  const fault = !legal.length && furthest(names, readAs, start);
  if (fault) throw fault;
  if (isUtn && !legal.includes("row-col")) {
    const reading = readAs("board-cell");
    if (!(reading instanceof InputError)) return reading;
    throw /** @type {MoveError} */ (reading).readAs("board-cell");
  }
  // Nearly any digits are legal actions of OpenSpiel.
  if (legal.length === 1 && legal[0] !== "openspiel" && countMoves(words) >= LEAST_MOVES_TO_TELL) {
    return told(play(tokens, start, legal[0]), legal[0]);
  }
  throw ambiguous(legal);
}

/**
 * Count moves before their notation is known, taking a lone digit for half a move.
 * @param {Token[]} tokens
 */
export const countMoves = (tokens) =>
  tokens.reduce(
    (sum, { kind, text }) => sum + (kind === "move" ? Math.min(text.length, 2) / 2 : 0),
    0,
  );

/**
 * Return the move that a word names, which need not be legal.
 * @param {string} written @param {State} state @param {Notation} notation
 */
function moveOf(written, state, notation) {
  const isCell = notation === "openspiel" && /^[0-8]$/.test(written) && state.forced !== ANY_BOARD;
  const word = isCell ? state.forced + written : written;
  for (const [pattern, read] of notation === "auto" ? PLAIN : [NAMED[notation], ...PLAIN]) {
    const match = word.match(pattern);
    if (!match) continue;
    if (/^[xo]/.test(word)) checkSide(word, state);
    const move = read(...match.slice(1));
    if (move >= MOVES) throw new InputError(`no such cell: ${move} (they run from 0 to 80)`);
    return move;
  }
  if (!/^\d/.test(word)) {
    throw new InputError(`no such cell: '${word.slice(0, 20)}' (they run from a1 to i9)`);
  }
  if (notation === "auto") throw ambiguous([]);
  throw new InputError(`no such cell in notation=${notation}: ${word.slice(0, 20)}`);
}

/** @param {Reading} reading @param {Notation} name */
function told(reading, name) {
  const note = `the moves were read as notation=${name}, the only one in which they are legal`;
  return { ...reading, notes: [note, ...reading.notes] };
}

/**
 * Return the fault of the notation that was meant, if one alone fits for long enough.
 * @param {Notation[]} names @param {(name: Notation) => unknown} readAs @param {Game} start
 */
function furthest(names, readAs, start) {
  const [first, second] = names
    .map((name) => {
      const fault = /** @type {MoveError} */ (readAs(name));
      return { name, fault, played: fault.before.moves.length - start.moves.length };
    })
    .sort((a, b) => b.played - a.played);
  const isClear = first.played >= Math.max(LEAST_MOVES_TO_TELL, second.played + 1);
  if (!isClear || ["auto", "openspiel"].includes(first.name)) return null;
  return first.fault.readAs(first.name);
}

/** @param {Notation[]} legal */
function ambiguous(legal) {
  const [lead, names] = legal.length ? ["they are legal as ", legal] : ["", NUMERIC];
  const choices = `${lead}notation=${names.join(" or ")}`;
  return new InputError(`bare numbers are ambiguous: name the notation (${choices})`);
}

/**
 * Turn a number with a full stop into a move where it is one, as the 6 is in `40 36 6.`
 * @param {Token[]} tokens
 */
function withoutFullStops(tokens) {
  const plain = [...tokens];
  const words = tokens.filter(({ kind }) => kind === "move");
  if (!words.every(isNumeric)) return plain;
  let due = -1;
  tokens.forEach((token, i) => {
    if (token.kind !== "number") return;
    const isLast = (tokens[i + 1]?.kind ?? "result") === "result";
    if (!words.length || plain[i - 1]?.kind === "number" || (isLast && numberIn(token) !== due)) {
      plain[i] = { kind: "move", text: token.text.replace(/[.):]+$/, "") };
    } else due = numberIn(token) + 1;
  });
  return plain;
}

/** @param {Token[]} tokens @param {Game} start @param {Notation} notation @returns {Reading} */
function play(tokens, start, notation) {
  let [game, first, result] = [start, 1, ""];
  /** @type {string[]} */
  const notes = [];
  const left = [...tokens].reverse();
  /** @param {Token} token @param {number} played */
  function take(token, played) {
    const { kind, text } = token;
    if (kind === "result") result = text;
    else if (result) throw new InputError(`${text.slice(0, 20)} follows the result`);
    else if (kind === "side") {
      checkSide(text, game.state);
      if (left.at(-1)?.kind !== "move")
        throw new InputError(`no move follows ${text.toUpperCase()}`);
    } else if (kind === "number") {
      const mayGoOn = start.state.ply > 0 && /\D/.test(text);
      if (played === 0 && (numberIn(token) < 2 || mayGoOn)) first = numberIn(token);
      notes.push(...checkNumber(token, left, played, first, start.state, notation));
    } else {
      game = game.play(moveOf(wholeMove(text, left, game.state, notation), game.state, notation));
    }
  }
  for (let token = left.pop(); token; token = left.pop()) {
    const [next, played] = [token, game.moves.length - start.moves.length];
    const fault = attempt(() => take(next, played));
    if (!fault) continue;
    if (WINS.includes(next.text) && !left.length) result = next.text;
    else throw new MoveError(fault.message, game);
  }
  const layout = tokens.some(({ text }) => TWO_NAMES.test(text)) ? [FROM_THE_TOP] : [];
  return { game, notes: [...layout, ...notes.slice(0, 1)], result };
}

/**
 * Return a move's whole text, taking its second digit from `left` if the two are written apart.
 * @param {string} word @param {Token[]} left @param {State} state @param {Notation} notation
 */
function wholeMove(word, left, state, notation) {
  if (notation === "openspiel" && /^\d./.test(word)) {
    throw new InputError(`no such action in notation=openspiel: ${word.slice(0, 20)}`);
  }
  const isFree = notation === "openspiel" && state.forced === ANY_BOARD;
  const isPair = isFree || ["board-cell", "board-cell-0", "row-col"].includes(notation);
  if (word.length > 1 || !isPair) return word;
  const next = left.at(-1);
  if (next && isNumeric(next) && next.text.length === 1) return word + left.pop()?.text;
  if (state.result !== RUNNING) throw new InputError(`${word} is illegal: the game is over`);
  throw new InputError(`${word} is only half a move in notation=${notation}`);
}

/** @param {string} word @param {State} state */
function checkSide(word, { side }) {
  if (word[0] !== "xo"[side]) throw new InputError(`${word}: it is ${SIDES[side]}'s turn`);
}

/**
 * Check a move number, which may count moves or pairs of them. Throw if a wrong one could hide a
 * move, and otherwise return notes on it.
 * @param {Token} token @param {Token[]} left @param {number} played @param {number} first
 * @param {State} start @param {Notation} notation
 */
function checkNumber(token, left, played, first, start, notation) {
  const [number, amidNumbers] = [numberIn(token), NUMERIC.includes(notation)];
  if ([played, (played + start.side) >> 1].includes(number - first)) {
    return !left.length && amidNumbers
      ? [`the closing ${token.text} was read as a move's number`]
      : [];
  }
  if (played === 0)
    throw new InputError(`the moves begin at number ${number}, without those before`);
  if (/^\d+$/.test(token.text) || amidNumbers) {
    throw new InputError(`${token.text.slice(0, 20)} is not the number of this move`);
  }
  return [`move ${played + 1} is numbered ${number}`];
}
