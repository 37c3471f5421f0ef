// What to analyse next: a glance at the position on show, then at the rest of the game, and then
// a long look at the position on show. The deepest answer for each position is kept.

import { digitsOf } from "../game/notation.js";
import { finalAnalysis } from "../search/analysis.js";
import { UNPROVEN } from "../search/tree.js";

/** @import { State } from "../game/rules.js" */
/** @import { Analysis } from "../search/analysis.js" */

// The times only bind with a slow net.
const GLANCE = { simulations: 3000, seconds: 0.5 };
const LONG_LOOK = { simulations: 200_000, seconds: 20 };

export class Analyst {
  isBusy = false;
  #engine;
  #onChange;
  /** By digits. @type {Map<string, {analysis: Analysis, isDeep: boolean}>} */
  #known = new Map();

  /** @param {import("../engine/client.js").Engine} engine @param {() => void} onChange */
  constructor(engine, onChange) {
    this.#engine = engine;
    this.#onChange = onChange;
  }

  /** @param {State} state */
  about(state) {
    return state.isOver() ? finalAnalysis(state) : this.#known.get(digitsOf(state))?.analysis;
  }

  /** @param {import("../game/link.js").Place} place */
  study(place) {
    const { states } = place.game;
    const onShow = states[place.shown];
    const unseen = [onShow, ...states].find((state) => !this.about(state));
    const isDone = !unseen && (onShow.isOver() || this.#known.get(digitsOf(onShow))?.isDeep);
    this.isBusy = !isDone && !this.#engine.hasFailed;
    if (this.isBusy) {
      const state = unseen ?? onShow;
      this.#engine.analyse(state, unseen ? GLANCE : LONG_LOOK, (analysis, isFinal) => {
        this.#note(state, analysis, isFinal && !unseen);
        if (isFinal) this.study(place);
        else this.#onChange();
      });
    } else {
      this.#engine.stop();
    }
    this.#onChange();
  }

  /** @param {State} state @param {Analysis} found @param {boolean} isDeep */
  #note(state, found, isDeep) {
    /** @param {Analysis} analysis */
    const depth = ({ proof, simulations }) => (proof === UNPROVEN ? simulations : Infinity);
    const before = this.about(state);
    const analysis = before && depth(before) > depth(found) ? before : found;
    this.#known.set(digitsOf(state), { analysis, isDeep });
  }
}
