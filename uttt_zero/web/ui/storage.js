// What the page keeps across a reload. Each site on a host has entries of its own.

import { messageOf, resolve } from "../engine/site.js";
import { notify } from "./notices.js";

const VERSION = 1;
const PREFIX = `uttt-zero ${new URL(resolve(".")).pathname} `;
/** Entries whose names begin with this can be worked out again, so they give way to any other. */
export const REVIEW = "review ";
const REFUSAL =
  "This browser does not let the page keep your games: its storage is full or turned off. " +
  "Reloading or closing this tab may lose them, so copy any that matter from Analyse.";
let hasRefused = false;

class Store {
  #area;
  #spare;
  /** The texts that the browser has refused so far, by name. @type {Map<string, string>} */
  #unkept;
  /** What each entry's text was last revived as. @type {Map<string, {text: string, value: any}>} */
  #revived = new Map();

  /** @param {"localStorage" | "sessionStorage"} area @param {Store} [spare] takes what is refused */
  constructor(area, spare) {
    this.#area = area;
    this.#spare = spare;
    this.#unkept = new Map(spare?.recall("unkept", ({ texts }) => [...texts]));
  }

  /** Return the names that begin with `start`. @param {string} start */
  names(start) {
    const keys = (this.#try(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX));
    const names = new Set([...keys.map((key) => key.slice(PREFIX.length)), ...this.#unkept.keys()]);
    return [...names].filter((name) => name.startsWith(start));
  }

  /**
   * Return an entry. One that cannot be read is named in a notice, and left as it is.
   * @template T
   * @param {string} name
   * @param {(stored: any) => T} revive throws if it cannot use what is stored
   * @returns {T | null}
   */
  recall(name, revive) {
    const text = this.#unkept.get(name) ?? this.#try((area) => area.getItem(PREFIX + name));
    if (!text) return null;
    const known = this.#revived.get(name);
    if (known?.text === text) return known.value;
    let value = null;
    try {
      const stored = JSON.parse(text);
      if (stored.version !== VERSION) throw new Error(`it has format version ${stored.version}`);
      value = revive(stored);
    } catch (error) {
      const discard = { label: "Discard it", run: () => this.forget(name) };
      notify(`Something that this browser kept could not be read: ${messageOf(error)}.`, discard);
    }
    this.#revived.set(name, { text, value });
    return value;
  }

  /**
   * Store an entry, and return whether the browser took it.
   * @param {string} name @param {object} content
   */
  keep(name, content) {
    const text = JSON.stringify({ version: VERSION, ...content });
    if (name.startsWith(REVIEW)) return this.#write(name, text);
    this.#unkept.set(name, text);
    this.#flush();
    const isKept = !this.#unkept.has(name);
    if (!isKept && !hasRefused) notify(REFUSAL);
    hasRefused ||= !isKept;
    return isKept;
  }

  /**
   * Give up a refused change to an entry that the browser has, and return whether there was one.
   * @param {string} name
   */
  withdraw(name) {
    if (!this.#try((area) => area.getItem(PREFIX + name)) || !this.#unkept.delete(name))
      return false;
    this.#flush();
    return true;
  }

  /** @param {string} name */
  forget(name) {
    this.#unkept.delete(name);
    this.#remove(name);
    this.#flush();
  }

  #flush() {
    for (const [name, text] of this.#unkept) {
      if (!this.#write(name, text)) {
        for (const review of this.names(REVIEW)) this.#remove(review);
        if (!this.#write(name, text)) continue;
      }
      this.#unkept.delete(name);
    }
    if (this.#unkept.size) this.#spare?.keep("unkept", { texts: [...this.#unkept] });
    else this.#spare?.forget("unkept");
  }

  /** @param {string} name @param {string} text */
  #write(name, text) {
    return this.#try((area) => area.setItem(PREFIX + name, text)) !== null;
  }

  /** @param {string} name */
  #remove(name) {
    this.#try((area) => area.removeItem(PREFIX + name));
  }

  /**
   * Use the storage, or return null if the browser refuses. Even naming it throws if it is off.
   * @template T @param {(area: Storage) => T} use
   */
  #try(use) {
    try {
      return use(window[this.#area]);
    } catch {
      return null;
    }
  }
}

/** This store is gone when the tab is closed. */
export const tabStore = new Store("sessionStorage");
export const browserStore = new Store("localStorage", tabStore);

/**
 * Call back when another tab may have stored something. A frozen tab hears nothing until it wakes.
 */
export function onOtherTab(/** @type {() => void} */ callback) {
  for (const event of ["storage", "pageshow", "visibilitychange"])
    addEventListener(event, callback);
}
