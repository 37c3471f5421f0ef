// A list of recent games or analyses, each of which can be opened, deleted and restored.

import { find, html, icon, keepingFocus, resize, setText } from "./dom.js";
import { offerButton } from "./notices.js";
import { notTwice } from "./presses.js";

/**
 * @typedef {object} Row
 * @property {string} title
 * @property {string} detail
 * @property {() => void} open
 * @property {() => void} [analyse]
 */

const DATE = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});

/** @template {import("./shelf.js").Item<T>} T */
export class RecentList {
  #card;
  #shelf;
  #rowOf;
  #delete;

  /**
   * @param {HTMLElement} card @param {import("./shelf.js").Shelf<T>} shelf
   * @param {(item: T) => Row} rowOf @param {() => void} onChange
   */
  constructor(card, shelf, rowOf, onChange) {
    this.#card = card;
    this.#shelf = shelf;
    this.#rowOf = rowOf;
    const run = () => {
      shelf.restore();
      onChange();
    };
    const restorer = offerButton({ label: "Restore", run });
    card.append(html("p", { class: "note", role: "status" }, html("span"), " ", restorer));
    // The next row comes under the pointer, so a double click would delete that too.
    this.#delete = notTwice((/** @type {T} */ item) => {
      shelf.remove(item);
      keepingFocus(restorer, onChange);
      restorer.scrollIntoView({ block: "nearest" });
    });
  }

  show() {
    const { all, held, lastRemoved } = this.#shelf;
    const [rows, deleted] = [all.map(this.#rowOf), lastRemoved && this.#rowOf(lastRemoved)];
    this.#card.hidden = rows.length === 0 && !deleted;
    find("p", this.#card).hidden = !deleted;
    if (deleted)
      setText(find("p span", this.#card), `Deleted ${deleted.title} (${deleted.detail}).`);
    const items = resize(find("ul", this.#card), rows.length, (index) => {
      const open = html("button", { class: "plain", type: "button" }, html("b"), html("small"));
      const analyse = html("button", { class: "link", type: "button" }, "Analyse");
      const remove = html("button", { class: "delete", type: "button" }, icon("close"));
      return html("li", {}, open, ...(rows[index].analyse ? [analyse] : []), remove);
    });
    rows.forEach((row, index) => {
      const [line, item] = [items[index], all[index]];
      const date = DATE.format(Number.parseInt(item.id, 10));
      line.ariaCurrent = item.id === held.id ? "true" : null;
      setText(find("b", line), row.title);
      setText(find("small", line), `${row.detail} · ${date}`);
      find(".plain", line).onclick = row.open;
      /** @param {string} selector @param {string} verb @param {() => void} onclick */
      const offer = (selector, verb, onclick) =>
        Object.assign(find(selector, line), {
          onclick,
          ariaLabel: `${verb} ${row.title}, ${date}`,
        });
      offer(".delete", "Delete", () => this.#delete(item));
      if (row.analyse) offer(".link", "Analyse", row.analyse);
    });
  }
}
