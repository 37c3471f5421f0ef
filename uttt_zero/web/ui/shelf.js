// The recent games, or analyses, and the one that this tab holds. Each is an entry of its own.
// A tab follows what other tabs do to its entry. If two change it at once, it becomes two.

import { notify } from "./notices.js";
import { browserStore, tabStore } from "./storage.js";

const COPIED = "Another tab has changed this one too. Both are in the list of recent ones.";

/**
 * Return the date when an item was first stored, with which its id begins.
 * @param {{id: string}} item
 */
export const dateOf = ({ id }) => new Date(Number.parseInt(id, 10));
const newId = () => `${Date.now()}-${Math.random().toString(36).slice(2, 8)}`;

/** @param {{content: object}} one @param {{content: object}} other */
const isAlike = (one, other) => JSON.stringify(one.content) === JSON.stringify(other.content);

/** @template {{id: string, key: string, content: object, isBlank: boolean, withId: (id: string) => T}} T */
export class Shelf {
  #name;
  #most;
  #revive;

  /**
   * @param {string} name
   * @param {number} most how many items to keep: beyond that, the least recently used is dropped
   * @param {(stored: any) => T} revive
   * @param {T} blank
   */
  constructor(name, most, revive, blank) {
    this.#name = name;
    this.#most = most;
    this.#revive = (/** @type {any} */ stored) => ({
      item: revive(stored).withId(String(stored.id)),
      used: Number(stored.used) || 0,
    });
    const own = tabStore.recall(name, this.#revive) ?? this.#entries()[0];
    this.held = own?.item ?? blank;
    /** The time at which this tab last held an item that was not blank. */
    this.used = own?.used ?? 0;
    this.follow();
  }

  /** Take up another tab's changes to the held item, and return whether there were any. */
  follow() {
    const stored = browserStore.recall(`${this.#name} ${this.held.id}`, this.#revive);
    if (!stored || stored.used < this.used || !this.#isOvertaken()) return false;
    [this.held, this.used] = [stored.item, stored.used];
    this.#keepHeld();
    return true;
  }

  /** @param {T} item @param {T} blank is held from now on, if the item was */
  remove(item, blank) {
    if (item.id === this.held.id) this.#hold(blank);
    browserStore.forget(`${this.#name} ${item.id}`);
  }

  /** Put back an item that was removed. Another tab may have gone on with it since. @param {T} item */
  restore(item) {
    const stored = this.find(item.id);
    if (stored?.key !== item.key) this.#store(stored ? item.withId(newId()) : item);
  }

  /** Every stored item, the newest first. */
  get all() {
    return this.#entries()
      .map(({ item }) => item)
      .sort((a, b) => b.id.localeCompare(a.id));
  }

  /** @returns {T | undefined} */
  get lastUsed() {
    return this.held.isBlank ? this.#entries()[0]?.item : this.held;
  }

  /** @param {string} id */
  find(id) {
    return browserStore.recall(`${this.#name} ${id}`, this.#revive)?.item;
  }

  /** Hold a later version of the held item. @param {T} next */
  update(next) {
    if (next.id === this.held.id && isAlike(next, this.held)) {
      this.held = next;
    } else if (next.id && this.#isOvertaken()) {
      if (!next.isBlank) notify(COPIED);
      this.#hold(next.withId(""));
    } else {
      if (next.id && next.isBlank) browserStore.forget(`${this.#name} ${next.id}`);
      this.#hold(next);
    }
  }

  /** Hold a different item, and return whether it is stored. @param {T} item */
  open(item) {
    const isSame = item.id === this.held.id && isAlike(item, this.held);
    if (!this.#isOvertaken()) return this.#hold(item);
    if (isSame) return this.#hold(item.withId(""));
    this.#store(this.held.withId(newId()));
    return this.#hold(item);
  }

  /** @param {T} item @returns {boolean} */
  #hold(item) {
    this.held = item.withId(item.isBlank ? "" : item.id || newId());
    if (!item.isBlank) this.used = Date.now();
    this.#keepHeld();
    if (item.isBlank || this.#store(this.held)) return true;
    // Written later, a refused change could overwrite another tab's. So it goes on as a copy.
    return browserStore.withdraw(`${this.#name} ${this.held.id}`) && this.#hold(item.withId(""));
  }

  #keepHeld() {
    tabStore.keep(this.#name, { id: this.held.id, used: this.used, ...this.held.content });
  }

  /** @param {T} item */
  #store({ id, key, content }) {
    const isKept = browserStore.keep(`${this.#name} ${id}`, { id, used: Date.now(), ...content });
    const keys = new Set([key]);
    for (const { item } of this.#entries().filter(({ item }) => item.id !== id)) {
      // A duplicate is dropped only once the item that replaces it is safely stored.
      const isSpare = (isKept && keys.has(item.key)) || keys.size >= this.#most;
      if (isSpare) browserStore.forget(`${this.#name} ${item.id}`);
      else keys.add(item.key);
    }
    return isKept;
  }

  #isOvertaken() {
    const stored = this.find(this.held.id);
    return !this.held.isBlank && stored !== undefined && !isAlike(stored, this.held);
  }

  /** Return the stored entries, the last used first. */
  #entries() {
    return browserStore
      .names(`${this.#name} `)
      .flatMap((name) => browserStore.recall(name, this.#revive) ?? [])
      .sort((a, b) => b.used - a.used);
  }
}
