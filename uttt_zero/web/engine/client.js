// The page's side of the worker. Only the newest question is ever answered.

import { randomMove } from "./levels.js";

/** @import { State } from "../game/rules.js" */
/** @import { Analysis } from "./analysis.js" */
/** @import { Level } from "./levels.js" */
/** @import { Budget } from "./search.js" */
/** @import { Site } from "./site.js" */
/**
 * @typedef {{kind: "load", site: Site} | {kind: "stop"} | {kind: "ponder", state: State}
 *   | {kind: "move", state: State, level: Level}
 *   | {kind: "analyse", state: State, budget: Effort}} Question
 * @typedef {Budget & {isFresh?: boolean}} Effort a fresh search ignores what was searched before
 * @typedef {Question & {id: number}} Request
 * @typedef {{kind: "loading", share: number} | {kind: "ready"} | {kind: "failed", message: string}} News
 * @typedef {News | {kind: "answer" | "interim", id: number, value: number | Analysis}} Reply
 */

export class Engine {
  hasFailed = false;
  #worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  #newest = 0;
  /** @type {(value: any, isFinal: boolean) => void} */
  #onValue = () => {};

  /** @param {Site} site @param {(news: News) => void} onNews */
  constructor(site, onNews) {
    /** @param {Reply} reply */
    const take = (reply) => {
      if ("id" in reply) {
        if (reply.id === this.#newest) this.#onValue(reply.value, reply.kind === "answer");
      } else if (!this.hasFailed) {
        this.hasFailed = reply.kind === "failed";
        onNews(reply);
      }
    };
    this.#worker.onmessage = ({ data }) => take(data);
    this.#worker.onerror = ({ message }) =>
      take({ kind: "failed", message: message || "engine/worker.js could not be loaded" });
    this.#ask({ kind: "load", site });
  }

  /** @param {State} state @param {Level} level @param {(move: number) => void} onMove */
  move(state, level, onMove) {
    this.#onValue = onMove;
    if (level.kind !== "random") return this.#ask({ kind: "move", state, level });
    // Choose a random move here, as the worker may be loading the net or may have failed to.
    this.stop();
    const [id, move] = [this.#newest, randomMove(state)];
    setTimeout(() => id === this.#newest && onMove(move));
  }

  /**
   * @param {State} state
   * @param {Effort} budget
   * @param {(analysis: Analysis, isFinal: boolean) => void} onAnalysis
   */
  analyse(state, budget, onAnalysis) {
    this.#ask({ kind: "analyse", state, budget });
    this.#onValue = onAnalysis;
  }

  /** Think on the person's time. @param {State} state */
  ponder(state) {
    this.#ask({ kind: "ponder", state });
  }

  stop() {
    this.#ask({ kind: "stop" });
  }

  /** @param {Question} question */
  #ask(question) {
    this.#worker.postMessage({ ...question, id: ++this.#newest });
  }
}
