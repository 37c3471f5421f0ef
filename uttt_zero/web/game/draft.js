// A position that is being set up. What has not been chosen is worked out, where the marks tell.

import { attempt, BOARD_NAMES, digitsOf, InputError, SIDES } from "./notation.js";
import { ANY_BOARD, bitsOf, FULL, MOVES, NINE, O, OPEN, RUNNING, X } from "./rules.js";
import { boardsWithBothLines, setUp, sketchOf, whyUnreachable } from "./setup.js";

/** @import { Rules, State } from "./rules.js" */

/** A draft is immutable: each edit returns a new one. */
export class Draft {
  /** Each cell's mark: 0 for none, 1 for X, 2 for O. @type {number[]} */
  cells = new Array(MOVES).fill(0);
  /** Each board's result before the last edit, so that the first line drawn keeps its board. */
  earlierBoards = NINE.map(() => RUNNING);
  side = X;
  /**
   * The forced board, or null while the marks do not tell it and none has been chosen.
   * @type {number | null}
   */
  forced = ANY_BOARD;
  isSideChosen = false;
  isBoardChosen = false;

  /** @param {Rules} rules */
  constructor(rules) {
    this.rules = rules;
  }

  /**
   * Read as many of a position's 93 digits as there are.
   * @param {string} text @param {Rules} rules
   */
  static of(text, rules) {
    const cells = new Draft(rules).cells.map((_, move) => Math.max(0, "012".indexOf(text[move])));
    const earlierBoards = NINE.map((board) => Number(text[MOVES + board]));
    const guess = new Draft(rules).#with({ cells, earlierBoards }).#workedOut();
    const [side, forced] = ["12".indexOf(text[90]), "0123456789".indexOf(text[91])];
    const sided = side < 0 ? guess : guess.#with({ side }).#withBoardWorkedOut();
    return sided.choices.includes(forced) ? sided.#with({ forced }) : sided;
  }

  /** @param {any} stored @param {Rules} rules */
  static revive({ digits, chosen: [isSideChosen, isBoardChosen], isBoardKnown }, rules) {
    const draft = Draft.of(digits, rules).#with({ isSideChosen, isBoardChosen });
    return isBoardKnown ? draft : draft.#withBoardWorkedOut();
  }

  /** The fields that are stored. */
  get content() {
    const chosen = [this.isSideChosen, this.isBoardChosen];
    return { digits: digitsOf(this.sketch), chosen, isBoardKnown: this.forced !== null };
  }

  /** A state to draw, which may be impossible. */
  get sketch() {
    const forced = this.forced ?? ANY_BOARD;
    const state = sketchOf(this.cells, this.earlierBoards, this.side, this.rules);
    return Object.assign(state, { forced, result: RUNNING });
  }

  get #boards() {
    const { sketch } = this;
    return NINE.map((board) => sketch.boardResult(board));
  }

  /** The number of marks that each side has. */
  get counts() {
    return [X, O].map((side) => this.cells.filter((mark) => mark === 1 + side).length);
  }

  /** The possible forced boards: a free move, and each open board. */
  get choices() {
    return [ANY_BOARD, ...bitsOf(FULL ^ this.sketch.closed)];
  }

  /** The choices at which a game could have arrived. */
  get fitting() {
    return this.choices.filter((forced) => !this.#with({ forced }).verdict.fault);
  }

  /**
   * The position and its fault. With only a fault, the marks contradict the rules. With both, no
   * game could reach the position. There is neither until the forced board is known.
   * @returns {{state: State | null, fault: string}}
   */
  get verdict() {
    const { sketch } = this;
    const name = BOARD_NAMES[boardsWithBothLines(sketch)[0]];
    if (name && !(sketch.rules & OPEN)) {
      return { state: null, fault: `X and O both have a line in the ${name} board` };
    }
    const { cells, side, forced, rules } = this;
    if (forced === null) return { state: null, fault: "" };
    const state = attempt(() => setUp(cells, this.#boards, side, forced, rules));
    if (state instanceof InputError) return { state: null, fault: state.message };
    return { state, fault: this.countFault || whyUnreachable(state) };
  }

  /** @param {number} move @param {number} mark */
  withMark(move, mark) {
    const cells = this.cells.map((old, cell) => (cell === move ? mark : old));
    return this.#with({ cells, earlierBoards: this.#boards }).#workedOut();
  }

  /** @param {number} side */
  withSide(side) {
    return this.#with({ side, isSideChosen: true }).#workedOut();
  }

  /** @param {number} forced */
  withForced(forced) {
    return this.#with({ forced, isBoardChosen: true }).#workedOut();
  }

  get countFault() {
    const [xs, os] = this.counts;
    if (xs - os === this.side) return "";
    const counts = `X has ${xs} ${xs === 1 ? "mark" : "marks"} and O has ${os}`;
    return [0, 1].includes(xs - os)
      ? `${counts}, so it cannot be ${SIDES[this.side]}'s move`
      : `${counts}, but in a game X has as many as O, or one more`;
  }

  /** @param {Partial<Draft>} changes @returns {Draft} */
  #with(changes) {
    return Object.assign(new Draft(this.rules), this, changes);
  }

  #workedOut() {
    const [xs, os] = this.counts;
    const draft = this.isSideChosen ? this : this.#with({ side: xs > os ? O : X });
    return draft.#withBoardWorkedOut();
  }

  /** @returns {Draft} */
  #withBoardWorkedOut() {
    if (this.isBoardChosen && this.choices.includes(this.forced ?? -1)) return this;
    const { fitting } = this;
    const first = this.#with({ forced: fitting[0] ?? ANY_BOARD, isBoardChosen: false });
    const mustAsk = fitting.length !== 1 && first.verdict.state?.isOver() === false;
    return mustAsk ? first.#with({ forced: null }) : first;
  }
}
