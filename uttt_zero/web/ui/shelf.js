// The recent games, or analyses, and the one that this tab holds. Each is an entry of its own.
// A tab follows what other tabs do to its entry. If two change it at once, it becomes two.

import { notify } from "./notices.js";
import { browserStore, tabStore } from "./storage.js";

const COPIED = "Another tab has changed this one too. Both are in the list of recent ones.";

/** An id begins with the time at which its item was first stored. */
const newId = () => `${Date.now()}-${Math.random().toString(36).slice(2, 8)}`;

/** @param {{content: object}} one @param {{content: object}} other */
const isAlike = (one, other) => JSON.stringify(one.content) === JSON.stringify(other.content);

/**
 * @template T
 * @typedef {{id: string, key: string, content: object, isBlank: boolean, withId: (id: string) => T}} Item
 */

/** @template {Item<T>} T */
export class Shelf {
  #name;
  #most;
  #revive;
  #blank;

  /**
   * @param {string} name
   * @param {number} most how many items to keep: beyond that, the least recently used is dropped
   * @param {(stored: any) => T} revive
   * @param {() => T} blank
   */
  constructor(name, most, revive, blank) {
    this.#name = name;
    this.#most = most;
    this.#blank = blank;
    this.#revive = (/** @type {any} */ stored) => ({
      item: revive(stored).withId(String(stored.id)),
      used: Number(stored.used) || 0,
      isFollowing: stored.isFollowing === true,
    });
    const own = tabStore.recall(name, this.#revive) ?? this.#entries()[0];
    this.held = own?.item ?? blank();
    /** The time at which this tab last held an item that was not blank. */
    this.used = own?.used ?? 0;
    /** Whether the last change to the held item was another tab's. */
    this.isFollowing = own?.isFollowing ?? false;
    this.follow();
  }

  /** Take up another tab's changes to the held item, and return whether there were any. */
  follow() {
    const stored = browserStore.recall(`${this.#name} ${this.held.id}`, this.#revive);
    if (!stored || stored.used < this.used || !this.#isOvertaken()) return false;
    [this.held, this.used, this.isFollowing] = [stored.item, stored.used, true];
    this.#keepHeld();
    return true;
  }

  /** @param {T} item */
  remove({ id, content }) {
    const wasHeld = id === this.held.id;
    const items = [...this.#removed, { id, wasHeld, ...content }].slice(-this.#most);
    tabStore.keep(`deleted ${this.#name}`, { items });
    if (wasHeld) this.#hold(this.#blank());
    browserStore.forget(`${this.#name} ${id}`);
  }

  /** The item that this tab removed last, if it has not been restored. */
  get lastRemoved() {
    return this.#removed.slice(-1).map(this.#revive).at(0)?.item;
  }

  /** Put that item back where it was. Another tab may have gone on with it since. */
  restore() {
    const [item, items] = [this.lastRemoved, this.#removed];
    if (!item) return;
    const isOvertaken = (this.find(item.id) ?? item).key !== item.key;
    const restored = isOvertaken ? item.withId(newId()) : item;
    if (items.at(-1).wasHeld && this.held.isBlank) this.#hold(restored);
    else this.#store(restored);
    tabStore.keep(`deleted ${this.#name}`, { items: items.slice(0, -1) });
  }

  /** @returns {any[]} */
  get #removed() {
    return tabStore.recall(`deleted ${this.#name}`, ({ items }) => [...items]) ?? [];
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
    this.isFollowing = false;
    this.#keepHeld();
    if (item.isBlank || this.#store(this.held)) return true;
    // Written later, a refused change could overwrite another tab's. So it goes on as a copy.
    return browserStore.withdraw(`${this.#name} ${this.held.id}`) && this.#hold(item.withId(""));
  }

  #keepHeld() {
    const { held, used, isFollowing } = this;
    tabStore.keep(this.#name, { id: held.id, used, isFollowing, ...held.content });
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
