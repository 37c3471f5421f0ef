// The review of a game: what each move cost. A position is judged once, so no mark ever changes.

import { expectedScore, finalAnalysis } from "../engine/analysis.js";
import { digitsOf, NAMES } from "./notation.js";

/** @import { Analysis, Chances, Mark } from "../engine/analysis.js" */
/** @import { Game } from "./game.js" */
/** @import { State } from "./rules.js" */
/** @typedef {{chances: Chances, best?: number}} Verdict */
/** @typedef {[digits: string, Verdict]} Entry */
/** @typedef {{mark: string, cost: number, move: number, best: number}} Slip */
/** @typedef {Slip & {number: number, side: number}} NumberedSlip */

const MOST_VERDICTS = 3000;

export class Review {
  #marks;
  /** Each position's verdict by its digits, the oldest first. */
  #verdicts;
  /** @type {WeakMap<State, string>} */
  #digits = new WeakMap();

  /** @param {Mark[]} marks the worst first @param {Entry[]} earlier */
  constructor(marks, earlier = []) {
    this.#marks = marks;
    this.#verdicts = new Map(earlier);
  }

  /**
   * Return stored verdicts, or throw if they are damaged.
   * @param {any[]} stored @returns {Entry[]}
   */
  static checked(stored) {
    const isSound = (/** @type {any} */ [, { chances, best }]) =>
      chances.length === 3 && chances.every(Number.isFinite) && best in NAMES;
    if (stored.every(isSound)) return stored;
    throw new Error("the review is damaged");
  }

  /**
   * Merge other verdicts with this review's, and return the newest for storing.
   * @param {Entry[]} others
   */
  entriesWith(others) {
    return [...new Map([...others, ...this.#verdicts])].slice(-MOST_VERDICTS);
  }

  /** @param {State} state @returns {Verdict | undefined} */
  verdict(state) {
    return state.isOver() ? finalAnalysis(state) : this.#verdicts.get(this.#keyOf(state));
  }

  /**
   * Record a position's verdict, unless it has one already.
   * @param {State} state @param {Analysis} analysis
   */
  note(state, { chances, lines }) {
    if (this.verdict(state)) return;
    const rounded = /** @type {Chances} */ (chances.map((chance) => Number(chance.toFixed(4))));
    this.#verdicts.set(this.#keyOf(state), { chances: rounded, best: lines[0].moves[0] });
  }

  /**
   * Return a move's slip, if it gives away enough of the expected score to earn a mark.
   * @param {State} before @param {number} move @param {State} after @returns {Slip | undefined}
   */
  slip(before, move, after) {
    const [was, is] = [this.verdict(before), this.verdict(after)];
    // If the best move was played, a drop only shows that the search has now seen further.
    if (was?.best === undefined || !is || was.best === move) return undefined;
    const cost = expectedScore(was.chances, before.side) - expectedScore(is.chances, before.side);
    const mark = this.#marks.find((one) => cost >= one.cost)?.name;
    return mark ? { mark, cost, move, best: was.best } : undefined;
  }

  /** Return a game's slips, the costliest first. @param {Game} game @returns {NumberedSlip[]} */
  slips({ states, moves }) {
    const slips = moves.flatMap((move, i) => {
      const slip = this.slip(states[i], move, states[i + 1]);
      return slip ? { ...slip, number: i + 1, side: states[i].side } : [];
    });
    return slips.sort((a, b) => b.cost - a.cost);
  }

  /** @param {State} state */
  #keyOf(state) {
    const digits = this.#digits.get(state) ?? digitsOf(state);
    this.#digits.set(state, digits);
    return digits;
  }
}
