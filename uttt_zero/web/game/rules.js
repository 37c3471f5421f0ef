// The rules, on bitboards. A 3x3 grid is a 9-bit mask, row by row from the top left: the cells of
// a board, or the boards of the game. A move is `9 * board + cell`.

/** @typedef {"standard" | "codingame"} Rules */

export const X = 0;
export const O = 1;
export const [RUNNING, X_WON, O_WON, DRAWN] = [0, 1, 2, 3];
export const ANY_BOARD = 9;
export const MOVES = 81;
export const FULL = 0o777;
export const NINE = [0, 1, 2, 3, 4, 5, 6, 7, 8];
export const LINES = [0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124];

/** @param {(mask: number) => number | boolean} entry */
export const tableByMask = (entry) =>
  Int16Array.from({ length: FULL + 1 }, (_, mask) => Number(entry(mask)));
/** @param {(bit: number) => unknown} isSet */
export const maskOf = (isSet) => NINE.reduce((mask, bit) => mask | (isSet(bit) ? 1 << bit : 0), 0);
/** @param {number} mask */
export const bitsOf = (mask) => NINE.filter((bit) => (mask >> bit) & 1);
/** @param {number} mask */
const lowestBit = (mask) => 31 - Math.clz32(mask & -mask);
/** @param {number} move */
export const boardOf = (move) => (move / 9) | 0;

export const COUNT = tableByMask((mask) => bitsOf(mask).length);
export const HAS_LINE = tableByMask((mask) => LINES.some((line) => (mask & line) === line));
export const COMPLETES_LINE = tableByMask((mask) => maskOf((bit) => HAS_LINE[mask | (1 << bit)]));

export class State {
  /** The cells that each side holds, at `9 * side + board`. */
  marks = new Int16Array(18);
  /** The boards that each side has won. */
  won = [0, 0];
  /** The boards that each side can no longer win. */
  blocked = [0, 0];
  closed = 0;
  forced = ANY_BOARD;
  side = X;
  result = RUNNING;
  ply = 0;
  /** Whether the game ends once neither side can make a line of boards. */
  callsDeadDraws = false;

  /** @param {Rules} rules */
  constructor(rules = "standard") {
    this.mostBoardsWins = rules === "codingame";
  }

  /** @param {State} other */
  copyFrom(other) {
    this.marks.set(other.marks);
    for (let side = X; side <= O; side++) {
      this.won[side] = other.won[side];
      this.blocked[side] = other.blocked[side];
    }
    this.closed = other.closed;
    this.forced = other.forced;
    this.side = other.side;
    this.result = other.result;
    this.ply = other.ply;
    this.callsDeadDraws = other.callsDeadDraws;
    this.mostBoardsWins = other.mostBoardsWins;
    return this;
  }

  /** @param {number} move */
  after(move) {
    return new State().copyFrom(this).play(move);
  }

  /** Make a legal move in place. @param {number} move */
  play(move) {
    const side = this.side;
    const board = boardOf(move);
    const cell = move % 9;
    this.marks[9 * side + board] |= 1 << cell;
    const cells = this.marks[9 * side + board];
    if (HAS_LINE[cells]) this.won[side] |= 1 << board;
    if (HAS_LINE[cells] || this.emptyCells(board) === 0) {
      this.closed |= 1 << board;
      this.result = this.resultAfterMoveBy(side);
    }
    if (HAS_LINE[cells] || !HAS_LINE[FULL ^ cells]) {
      this.blocked[1 - side] |= 1 << board;
      if (this.callsDeadDraws && this.isDead()) this.result = DRAWN;
    }
    this.forced = (this.closed >> cell) & 1 ? ANY_BOARD : cell;
    this.side = 1 - side;
    this.ply++;
    return this;
  }

  /** @param {number} side */
  resultAfterMoveBy(side) {
    if (HAS_LINE[this.won[side]]) return X_WON + side;
    if (this.closed !== FULL) return RUNNING;
    const lead = this.mostBoardsWins ? COUNT[this.won[X]] - COUNT[this.won[O]] : 0;
    return lead > 0 ? X_WON : lead < 0 ? O_WON : DRAWN;
  }

  allowedBoards() {
    if (this.result !== RUNNING) return 0;
    return this.forced === ANY_BOARD ? FULL ^ this.closed : 1 << this.forced;
  }

  /** @param {number} board */
  emptyCells(board) {
    return FULL ^ (this.marks[board] | this.marks[9 + board]);
  }

  /**
   * Write the legal moves in rising order from `start` on, and return where they end.
   * @param {Uint8Array | number[]} moves
   */
  listMoves(moves, start = 0) {
    let end = start;
    for (let boards = this.allowedBoards(); boards; boards &= boards - 1) {
      const board = lowestBit(boards);
      for (let cells = this.emptyCells(board); cells; cells &= cells - 1) {
        moves[end++] = 9 * board + lowestBit(cells);
      }
    }
    return end;
  }

  legalMoves() {
    /** @type {number[]} */
    const moves = [];
    this.listMoves(moves);
    return moves;
  }

  /** Return 0 for an empty cell, 1 for X, or 2 for O. @param {number} move */
  markAt(move) {
    const [board, cell] = [boardOf(move), move % 9];
    return ((this.marks[board] >> cell) & 1) + 2 * ((this.marks[9 + board] >> cell) & 1);
  }

  /** @param {number} board */
  boardResult(board) {
    if (!((this.closed >> board) & 1)) return RUNNING;
    return (this.won[X] >> board) & 1 ? X_WON : (this.won[O] >> board) & 1 ? O_WON : DRAWN;
  }

  /** Return false only if the side certainly cannot win. @param {number} side */
  mayStillWin(side) {
    return this.mostBoardsWins || HAS_LINE[FULL ^ this.blocked[side]] === 1;
  }

  isDead() {
    return !this.mayStillWin(X) && !this.mayStillWin(O);
  }

  isOver() {
    return this.result !== RUNNING || this.isDead();
  }

  /** Return a finished game's result as 1, 0 or -1, for the side to move. */
  outcome() {
    return this.result === DRAWN ? 0 : this.result === X_WON + this.side ? 1 : -1;
  }

  canWinAtOnce() {
    const side = this.side;
    const boards = this.allowedBoards();
    let deciding = boards & COMPLETES_LINE[this.won[side]];
    if (this.mostBoardsWins && boards !== 0 && COUNT[this.closed] === 8) {
      const lead = COUNT[this.won[side]] - COUNT[this.won[1 - side]];
      if (lead > 0 && COUNT[this.emptyCells(lowestBit(boards))] === 1) return true;
      if (lead >= 0) deciding = boards;
    }
    for (; deciding; deciding &= deciding - 1) {
      const board = lowestBit(deciding);
      if (COMPLETES_LINE[this.marks[9 * side + board]] & this.emptyCells(board)) return true;
    }
    return false;
  }
}
