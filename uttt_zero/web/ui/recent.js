// A list of recent games or analyses, each of which can be opened, deleted and restored.

import { find, html, icon, keepingFocus, resize, setText } from "./dom.js";
import { offerButton } from "./notices.js";
import { notTwice } from "./presses.js";
import { dateOf } from "./shelf.js";

/**
 * @typedef {object} Row
 * @property {{id: string}} item
 * @property {string} title
 * @property {string} detail
 * @property {() => void} open
 * @property {() => void} remove
 * @property {() => void} restore
 * @property {() => void} [analyse]
 */

const DATE = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});

export class RecentList {
  #card;
  #note = html("span");
  #restorer = offerButton({ label: "Restore", run: () => this.#deleted.pop()?.restore() });
  /** @type {Row[]} */
  #deleted = [];
  // The next row comes under the pointer, so a double click would delete that too.
  #delete = notTwice((/** @type {Row} */ row) => {
    this.#deleted.push(row);
    keepingFocus(this.#restorer, row.remove);
  });

  /** @param {HTMLElement} card */
  constructor(card) {
    this.#card = card;
    card.append(html("p", { class: "note", role: "status" }, this.#note, " ", this.#restorer));
  }

  /** @param {Row[]} rows @param {string} currentId */
  show(rows, currentId) {
    const deleted = this.#deleted.at(-1);
    this.#card.hidden = rows.length === 0 && !deleted;
    find("p", this.#card).hidden = !deleted;
    setText(this.#note, deleted ? `Deleted ${deleted.title} (${deleted.detail}).` : "");
    const items = resize(find("ul", this.#card), rows.length, (index) => {
      const open = html("button", { class: "plain", type: "button" }, html("b"), html("small"));
      const analyse = html("button", { class: "link", type: "button" }, "Analyse");
      const remove = html("button", { class: "delete", type: "button" }, icon("close"));
      return html("li", {}, open, ...(rows[index].analyse ? [analyse] : []), remove);
    });
    rows.forEach((row, index) => {
      const [line, date] = [items[index], DATE.format(dateOf(row.item))];
      line.ariaCurrent = row.item.id === currentId ? "true" : null;
      setText(find("b", line), row.title);
      setText(find("small", line), `${row.detail} · ${date}`);
      find(".plain", line).onclick = row.open;
      /** @param {string} selector @param {string} verb @param {() => void} onclick */
      const offer = (selector, verb, onclick) =>
        Object.assign(find(selector, line), {
          onclick,
          ariaLabel: `${verb} ${row.title}, ${date}`,
        });
      offer(".delete", "Delete", () => this.#delete(row));
      if (row.analyse) offer(".link", "Analyse", row.analyse);
    });
  }
}
