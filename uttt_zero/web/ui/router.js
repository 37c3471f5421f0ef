// Show the view that the address names, and keep the browser's history.

import { partsOf } from "../game/link.js";
import { all } from "./dom.js";
import { clearNotices } from "./notices.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} root its id is the view's name in the address
 * @property {() => void} [open]
 * @property {() => void} [refresh] is called after the engine has failed
 * @property {(isCurrent: boolean) => void} [close] is told if the history is still at its entry
 */

export class Router {
  #views;
  #onLink;
  /** @type {View | undefined} */
  #shown;

  /**
   * @param {View[]} views the first is shown by default
   * @param {(name: string) => void} onLink is called before a bare link to a view is followed
   */
  constructor(views, onLink) {
    this.#views = views;
    this.#onLink = onLink;
  }

  start() {
    for (const link of all('a[href^="#"]')) {
      link.onclick = (event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        const name = String(link.getAttribute("href"));
        if (this.#named(name) !== this.#shown) this.go(name, () => this.#onLink(name));
      };
    }
    addEventListener("popstate", () => {
      this.#shown?.close?.(false);
      clearNotices();
      this.#arrive();
    });
    this.#arrive();
  }

  /**
   * Show a view as a new entry in the history.
   * @param {string} name @param {() => void} [prepare]
   */
  go(name, prepare) {
    const isInNav = document.activeElement?.closest("nav");
    this.#shown?.close?.(true);
    clearNotices();
    prepare?.();
    history.pushState(null, "", location.pathname + name);
    this.#show();
    if (!isInNav) this.#shown?.root.focus({ preventScroll: true });
  }

  /**
   * Show a view in place of the current one, and keep the rest of the address.
   * @param {string} name
   */
  replace(name) {
    this.#shown?.close?.(false);
    history.replaceState(null, "", name);
    this.#show();
  }

  refresh() {
    this.#shown?.refresh?.();
  }

  /** @param {string} name */
  #named(name) {
    return this.#views.find(({ root }) => `#${root.id}` === name);
  }

  #arrive() {
    if (!history.state && !partsOf(location.href).length) this.#onLink(location.hash);
    this.#show();
  }

  #show() {
    const name = partsOf(location.href).length ? "#analysis" : "";
    const view = this.#named(location.hash) ?? this.#named(name) ?? this.#views[0];
    this.#shown = view;
    for (const { root } of this.#views) root.hidden = root !== view.root;
    const tab = view.root.dataset.tab ?? view.root.id;
    for (const link of all("nav a")) {
      link.ariaCurrent = link.getAttribute("href") === `#${tab}` ? "page" : null;
    }
    scrollTo(0, 0);
    view.open?.();
  }
}
