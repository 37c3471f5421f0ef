// The switches for what helps a level on a clock: the opening book, and thinking on your time.

import { movesNamed, namesOf } from "../game/game.js";
import { find } from "./dom.js";
import { browserStore } from "./storage.js";

/** @import { Level } from "../engine/levels.js" */

/**
 * Return whether a level may use the aids. Only one on a clock may, because they would upset the
 * steps in strength between the others.
 * @param {Level | undefined} level
 */
const takesAids = (level) => level?.kind === "search" && level.budget.seconds !== undefined;

export class Aids {
  #book;
  #useBook = /** @type {HTMLInputElement} */ (find("#use-book"));
  #ponder = /** @type {HTMLInputElement} */ (find("#ponder"));

  /** @param {import("../engine/site.js").Site} site @param {() => void} onChange */
  constructor({ book }, onChange) {
    this.#book = book;
    find("#book-choice").hidden = !book;
    const stored = browserStore.recall("aids", (content) => content);
    this.#useBook.checked = stored?.book !== false;
    this.#ponder.checked = stored?.ponder === true;
    find("#aids").onchange = (event) => {
      event.stopPropagation(); // the aids are not part of the lineup
      browserStore.keep("aids", { book: this.#useBook.checked, ponder: this.#ponder.checked });
      onChange();
    };
  }

  /** @param {(Level | undefined)[]} levels the levels of this game and of the next */
  offerTo(levels) {
    find("#aids").hidden = !levels.some(takesAids);
  }

  /** @param {Level} level @param {number[]} moves @returns {number | undefined} */
  bookMove(level, moves) {
    const name = takesAids(level) && this.#useBook.checked && this.#book?.[namesOf(moves)];
    return name ? movesNamed(name)[0] : undefined;
  }

  /** @param {Level | undefined} level */
  ponders(level) {
    return takesAids(level) && this.#ponder.checked;
  }
}
