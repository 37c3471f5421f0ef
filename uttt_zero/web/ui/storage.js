// What the page keeps across a reload. Each site on a host has entries of its own.

import { messageOf, resolve } from "../engine/site.js";
import { showBanner } from "./dom.js";

const VERSION = 1;
/** @param {string} name */
const keyOf = (name) => `uttt-zero ${new URL(resolve(".")).pathname} ${name}`;

/**
 * @template T
 * @param {string} name
 * @param {(stored: any) => T} revive throws if it cannot use what is stored
 */
export function recall(name, revive) {
  try {
    const stored = JSON.parse(localStorage.getItem(keyOf(name)) ?? "null");
    if (stored === null) return null;
    if (stored.version !== VERSION) throw new Error(`it has format version ${stored.version}`);
    return revive(stored);
  } catch (error) {
    showBanner("#notice", `What this browser kept could not be read: ${messageOf(error)}`);
    return null;
  }
}

/** @param {string} name @param {object} content */
export function keep(name, content) {
  try {
    localStorage.setItem(keyOf(name), JSON.stringify({ version: VERSION, ...content }));
  } catch {
    showBanner("#notice", "This browser does not let the page keep your game across a reload.");
  }
}
