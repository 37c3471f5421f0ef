// While a position is analysed, the address is a link to it. The history names its whole study.

import { queryOf } from "../game/link.js";

/** @import { Study } from "../game/study.js" */

const PAUSE_MS = 150; // browsers refuse a page that changes its address too often

/** @param {Study} study */
export const linkTo = (study) => new URL(`${queryOf(study)}#analysis`, location.href).href;

export class Address {
  #timer = 0;
  /** @type {Study | null} */
  #waiting = null;

  /** @param {Study} study */
  follow(study) {
    this.#waiting = study;
    if (!this.#timer || study.id !== history.state?.study) this.flush();
  }

  flush() {
    const study = this.#waiting;
    this.drop();
    if (!study) return;
    history.replaceState({ study: study.id, path: study.path }, "", linkTo(study));
    this.#timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  /** Cancel any pending change of address, as when the history has moved to another entry. */
  drop() {
    clearTimeout(this.#timer);
    [this.#timer, this.#waiting] = [0, null];
  }
}
