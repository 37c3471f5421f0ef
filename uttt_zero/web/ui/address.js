// While a position is analysed, the address is a link to it. The history names its whole study.

import { queryOf } from "../game/link.js";
import { tabStore } from "./storage.js";

/** @import { Study } from "../game/study.js" */

const PAUSE_MS = 150; // browsers refuse a page that changes its address too often
const MOST_LINKS = 8;

/** Return the last few addresses that this tab has written. @returns {string[]} */
export const ownLinks = () => tabStore.recall("links", ({ links }) => [...links]) ?? [];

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
    tabStore.keep("links", { links: [...ownLinks(), location.href].slice(-MOST_LINKS) });
    this.#timer = setTimeout(() => this.flush(), PAUSE_MS);
  }

  /** Cancel any pending change of address, as when the history has moved to another entry. */
  drop() {
    clearTimeout(this.#timer);
    [this.#timer, this.#waiting] = [0, null];
  }
}
