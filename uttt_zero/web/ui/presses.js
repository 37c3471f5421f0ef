// Buttons and keys. A held key or a double press does a thing once, unless repeating is its point.

import { find } from "./dom.js";

export const DOUBLE_PRESS_MS = 500;
const SAME_SPOT_PX = 12; // a phone counts quick taps on two neighbouring cells as a double one

/** @param {string} selector @param {() => unknown} action */
export function onPress(selector, action) {
  const button = find(selector);
  button.addEventListener("click", () => button.ariaDisabled === "true" || action());
}

/**
 * Wrap an action to ignore a quick second press, which would mean something else by then.
 * @template {unknown[]} A
 * @param {(...values: A) => unknown} action
 * @returns {(...values: A) => void}
 */
export function notTwice(action) {
  let last = -Infinity;
  return (...values) => {
    if (performance.now() - last < DOUBLE_PRESS_MS) return;
    last = performance.now();
    action(...values);
  };
}

export function ignoreHeldEnter() {
  addEventListener("keydown", (event) => {
    const isMeant = /** @type {Element} */ (event.target).closest("[data-repeats]");
    if (event.key === "Enter" && event.repeat && !isMeant) event.preventDefault();
  });
}

/** Ignore the second half of a double click if the first moved another control under it. */
export function ignoreStrayClicks() {
  let first = { control: /** @type {Element | null} */ (null), x: 0, y: 0 };
  /** @param {MouseEvent} event */
  const check = (event) => {
    const control = /** @type {Element} */ (event.target).closest("a, button, input");
    const { x, y } = event;
    if (event.detail !== 2) first = { control, x, y };
    if (control === first.control || Math.hypot(x - first.x, y - first.y) > SAME_SPOT_PX) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", check, { capture: true });
}

/**
 * Return whether a key press is neither handled already nor a browser shortcut.
 * @param {KeyboardEvent} event
 */
export const isPlainKey = (event) =>
  !(event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey);
