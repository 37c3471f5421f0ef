// The host of the core's search: it runs the net and reads the clock. `search/thinking.py` in the
// Python package says what the core does.

import { openCore } from "../game/core.js";
import { CODE_LENGTH, MOVES, State } from "../game/rules.js";

/** @typedef {{logits: Float32Array, wdl: Float32Array}} Prediction */
/**
 * @typedef {(codes: Int16Array | Int32Array) => Prediction | Promise<Prediction>} Net
 *   evaluates up to `MOST_LEAVES` positions
 */
/**
 * @typedef {Record<"exploration" | "explorationGrowth" | "deepExploration" | "firstPlayReduction"
 *   | "policyTemperature" | "caution", number>} SearchSettings as `docs/tuning.md` explains them
 */
/**
 * @typedef {{simulations?: number, seconds?: number, studies?: boolean}} Budget the first limit
 *   reached ends it. If it `studies`, a proven position's other moves get what is left.
 */

export const MOST_LEAVES = 32;
const [BLANK, DONE] = [0, 1];

export class Search {
  root = new State();
  #net;

  /** @param {BufferSource} code @param {Net} net @param {SearchSettings} settings */
  static async open(code, net, settings) {
    return new Search(await openCore(code, true), net, settings);
  }

  /** @param {import("../game/core.js").Core} core @param {Net} net @param {SearchSettings} settings */
  constructor(core, net, settings) {
    this.core = core;
    this.control = core.view("controls");
    this.#net = net;
    this.#set(settings);
    core.view("state").callsDeadDraws[0] = 1;
  }

  forget() {
    this.#set({ phase: BLANK });
  }

  /**
   * Search a running game, and return the best move. A proof ends the search early.
   * @param {State} state
   * @param {Budget} budget
   * @param {() => Promise<boolean>} mayGoOn is asked between batches
   */
  async think(state, budget, mayGoOn = async () => true) {
    const began = performance.now();
    const { run, view } = this.core;
    const [leaves, answers, root] = [view("leaves"), view("memory"), view("nodes")];
    const { simulations = Infinity, seconds = Infinity, studies = false } = budget;
    this.#set({ simulations, seconds, studies: Number(studies) });
    this.root = state;
    state.store(view("state"));
    run.begin();
    for (let goesOn = true; run.resume(goesOn ? (performance.now() - began) / 1000 : Infinity); ) {
      const [count] = leaves.count;
      if (count > 0) {
        const { logits, wdl } = await this.#net(leaves.codes.subarray(0, count * CODE_LENGTH));
        answers.logits.set(logits.subarray(0, count * MOVES));
        answers.wdl.set(wdl.subarray(0, count * 3));
      }
      if (root.children[0] > 0) goesOn &&= await mayGoOn();
    }
    if (this.control.phase[0] !== DONE) throw new Error("the net gave a value that is not finite");
    return this.control.move[0];
  }

  /** @param {Record<string, number>} values */
  #set(values) {
    for (const [name, value] of Object.entries(values)) this.control[name]?.fill(value);
  }
}
