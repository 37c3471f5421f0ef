// The choice of a side and a level, which is kept for the next game.

import { BOTH, lineupOf } from "../game/match.js";
import { find, findForm, html, setText } from "./dom.js";
import { browserStore } from "./storage.js";
import { levelName, levelNote } from "./words.js";

/** @import { Lineup } from "../game/match.js" */
/** @import { Level } from "../engine/levels.js" */

const FIRST = { seat: "X", level: "medium" };

export class LineupForm {
  #form = findForm("#lineup");
  #levels;
  #entry;

  /** @param {import("../engine/site.js").Site} site @param {() => void} onChange */
  constructor({ levels, rules }, onChange) {
    this.#levels = levels;
    this.#entry = `lineup ${rules}`;
    find("#levels .ladder").append(...levels.map(levelChoice));
    this.#show(browserStore.recall(this.#entry, lineupOf) ?? FIRST);
    this.#form.onchange = () => {
      this.choose(this.chosen);
      onChange();
    };
  }

  /** @returns {Lineup} */
  get chosen() {
    return { seat: this.#form.seat.value, level: this.#form.level.value };
  }

  /** @param {Lineup} lineup */
  choose(lineup) {
    this.#show(lineup);
    browserStore.keep(this.#entry, this.chosen);
  }

  /** @param {Lineup} lineup */
  #show({ seat, level }) {
    const named = (/** @type {string} */ name) => this.#levels.find((one) => one.name === name);
    const offered = named(level) ?? named(FIRST.level) ?? this.#levels[0];
    this.#form.seat.value = seat;
    this.#form.level.value = offered.name;
    find("#levels").toggleAttribute("disabled", seat === BOTH);
    setText(find("#level-name"), levelName(offered.name));
    setText(find("#level-note"), levelNote(offered));
  }
}

/** @param {Level} level @param {number} index */
function levelChoice({ name: value }, index) {
  const name = levelName(value);
  const input = html("input", { type: "radio", name: "level", value, "aria-label": name });
  const step = html("span", { "aria-hidden": "true" }, String(index + 1));
  step.style.setProperty("--step", String(index));
  return html("label", { title: name }, input, step);
}
