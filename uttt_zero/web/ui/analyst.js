// Choose what to analyse next: a glance at the position on show, then at the rest of the game, then
// a long look at the position on show. The glances make the review, which is kept across a reload.

import { finalAnalysis, UNPROVEN } from "../engine/analysis.js";
import { digitsOf } from "../game/notation.js";
import { Review } from "../game/review.js";
import { browserStore, REVIEW } from "./storage.js";

/** @import { State } from "../game/rules.js" */
/** @import { Analysis } from "../engine/analysis.js" */

// A glance is a count of simulations from a fresh tree, so that a review is the same on any device.
const GLANCE = { kernel: 8000, onnx: 400 };
const LONG_LOOK = { simulations: 200_000, seconds: 20 };

export class Analyst {
  #engine;
  #onChange;
  /**
   * The deepest analysis of each position, by its digits.
   * @type {Map<string, {analysis: Analysis, isDeep: boolean}>}
   */
  #known = new Map();
  /** The position on show, and then the others. @type {State[]} */
  #wanted = [];
  /** The search that the engine is running, or "" if it is idle. */
  #job = "";
  #entry;
  #net;
  #glance;
  #hasNews = false;

  /**
   * @param {import("../engine/site.js").Site} site
   * @param {import("../engine/client.js").Engine} engine
   * @param {() => void} onChange
   */
  constructor({ rules, marks, weights, origin, script }, engine, onChange) {
    this.#engine = engine;
    this.#onChange = onChange;
    this.#entry = REVIEW + rules;
    this.#glance = { simulations: script ? GLANCE.onnx : GLANCE.kernel, isFresh: true };
    this.#net = JSON.stringify([weights, origin, this.#glance]);
    this.review = new Review(marks, this.#storedVerdicts());
    addEventListener("pagehide", () => this.#keepReview());
  }

  get isBusy() {
    return this.#job !== "";
  }

  /** @param {State} state */
  about(state) {
    return state.isOver() ? finalAnalysis(state) : this.#known.get(digitsOf(state))?.analysis;
  }

  /** @param {State} onShow @param {State[]} others */
  study(onShow, others) {
    this.#wanted = [onShow, ...others];
    this.#goOn();
  }

  stop() {
    this.#job = "";
    this.#engine.stop();
    this.#keepReview();
  }

  #goOn() {
    const [onShow] = this.#wanted;
    const unjudged = this.#wanted.find((state) => !this.review.verdict(state));
    const unseen = this.about(onShow) ? unjudged : onShow;
    const isDone = !unseen && (onShow.isOver() || this.#known.get(digitsOf(onShow))?.isDeep);
    if (isDone || this.#engine.hasFailed) this.stop();
    else this.#ask(unseen ?? onShow, !unseen);
    if (!unjudged) this.#keepReview();
    this.#onChange();
  }

  /** @param {State} state @param {boolean} isLong */
  #ask(state, isLong) {
    const job = `${digitsOf(state)} ${isLong}`;
    if (job === this.#job) return;
    this.#job = job;
    this.#engine.analyse(state, isLong ? LONG_LOOK : this.#glance, (analysis, isFinal) => {
      this.#note(state, analysis, isFinal && isLong);
      if (!isFinal) return this.#onChange();
      this.#hasNews ||= !this.review.verdict(state);
      this.review.note(state, analysis);
      this.#job = "";
      this.#goOn();
    });
  }

  /** @param {State} state @param {Analysis} found @param {boolean} isDeep */
  #note(state, found, isDeep) {
    /**
     * Rank an analysis by its simulations, or a proof by the moves that it settles.
     * @param {Analysis} analysis
     */
    const depth = ({ proof, simulations, lines }) =>
      proof === UNPROVEN ? simulations : 1e9 + lines.filter(({ chances }) => chances).length;
    const before = this.about(state);
    const analysis = before && depth(before) > depth(found) ? before : found;
    this.#known.set(digitsOf(state), { analysis, isDeep });
  }

  /** Return the stored verdicts, unless another net gave them. */
  #storedVerdicts() {
    const revive = (/** @type {any} */ { net, verdicts }) =>
      net === this.#net ? Review.checked(verdicts) : [];
    return browserStore.recall(this.#entry, revive) ?? [];
  }

  /** Store the verdicts, with those that other tabs have added. */
  #keepReview() {
    if (!this.#hasNews) return;
    this.#hasNews = false;
    const verdicts = this.review.entriesWith(this.#storedVerdicts());
    browserStore.keep(this.#entry, { net: this.#net, verdicts });
  }
}
