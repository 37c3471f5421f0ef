// The view in which a position is set up.

import { Draft } from "../game/draft.js";
import { BOARD_NAMES, NAMES, SIDES } from "../game/notation.js";
import { Board } from "./board.js";
import { all, find, findForm, html, setEnabled, setText } from "./dom.js";
import { notify } from "./notices.js";
import { isPlainKey, onPress } from "./presses.js";
import { browserStore, tabStore } from "./storage.js";
import { capitalised, ending, sentences, whereToPlay } from "./words.js";

/** @type {Record<string, number>} */
const KEY_MARKS = { x: 1, o: 2, delete: 0, backspace: 0 };

export class EditorView {
  root = find("#editor");
  #form = findForm("#draft");
  #board = new Board(find("#editor-board"), (move) => this.#tap(move), true);
  #entry;
  #revive;
  #draft;
  /** @type {Draft[]} */
  #earlier = [];

  /**
   * @param {import("../game/rules.js").Rules} rules
   * @param {(state: import("../game/rules.js").State) => void} onDone
   */
  constructor(rules, onDone) {
    this.#entry = `draft ${rules}`;
    this.#revive = (/** @type {any} */ stored) => Draft.revive(stored, rules);
    this.#draft =
      tabStore.recall(this.#entry, this.#revive) ?? this.#unfinished ?? new Draft(rules);
    find("#forced .boards").append(...BOARD_NAMES.map(boardChoice));
    find("#side").onchange = () => this.#change(this.#draft.withSide(+this.#form.side.value));
    // Listen for clicks, not changes, so that the board which is already checked can be chosen.
    for (const input of all("#forced input")) {
      input.onclick = () => this.#change(this.#draft.withForced(+this.#form.forced.value));
    }
    find("#editor-board").onkeydown = (event) => {
      const move = NAMES.indexOf(String(/** @type {HTMLElement} */ (event.target).dataset.cell));
      const mark = KEY_MARKS[event.key.toLowerCase()];
      if (mark !== undefined && isPlainKey(event)) this.#change(this.#draft.withMark(move, mark));
    };
    onPress("#editor-clear", () => this.#change(new Draft(rules)));
    onPress("#editor-undo", () => this.#edit(this.#earlier.pop() ?? this.#draft));
    onPress("#editor-done", () => {
      const { state } = this.#draft.verdict;
      if (!state) return;
      this.#dropUnfinished();
      onDone(state);
    });
  }

  /** @param {Draft} draft */
  take(draft) {
    this.#earlier = this.#draft.cells.some(Boolean) ? [this.#draft] : [];
    this.#set(draft);
  }

  /** Put an unfinished set-up in place of the one just taken, and offer the way back. */
  resume() {
    const [unfinished, taken] = [this.#unfinished, this.#draft];
    if (!unfinished) return;
    this.#earlier = [];
    this.#set(unfinished);
    const offer = { label: "Start from the analysis", run: () => this.#change(taken) };
    notify("This is the position that you were setting up.", offer);
  }

  open() {
    this.#show();
  }

  /** The set-up that was edited and has not been analysed: this tab's, or else the latest. */
  get #unfinished() {
    return this.#places.map(([store, name]) => store.recall(name, this.#revive)).find(Boolean);
  }

  /** Forget the set-up on show, but not another that was left unfinished. */
  #dropUnfinished() {
    const cells = String(this.#draft.cells);
    for (const [store, name] of this.#places) {
      if (String(store.recall(name, this.#revive)?.cells) === cells) store.forget(name);
    }
  }

  /** @returns {[typeof tabStore, string][]} */
  get #places() {
    return [
      [tabStore, `unfinished ${this.#entry}`],
      [browserStore, this.#entry],
    ];
  }

  /**
   * Apply the brush to a cell, or clear the cell if it already has the brush's mark.
   * @param {number} move
   */
  #tap(move) {
    const [old, brush] = [this.#draft.cells[move], find("#brush :checked").getAttribute("value")];
    const mark = brush === "cycle" ? (old + 1) % 3 : Number(brush) === old ? 0 : Number(brush);
    if (mark !== old) this.#change(this.#draft.withMark(move, mark));
  }

  /** @param {Draft} draft */
  #change(draft) {
    this.#earlier.push(this.#draft);
    this.#edit(draft);
  }

  /** @param {Draft} draft */
  #edit(draft) {
    if (!draft.cells.some(Boolean)) this.#dropUnfinished();
    else for (const [store, name] of this.#places) store.keep(name, draft.content);
    this.#set(draft);
  }

  /** @param {Draft} draft */
  #set(draft) {
    this.#draft = draft;
    tabStore.keep(this.#entry, draft.content);
    this.#show();
  }

  #show() {
    const { sketch, verdict, choices, fitting, side, forced } = this.#draft;
    const { state, fault } = verdict;
    this.#board.show({ state: state ?? sketch, isUnsettled: forced === null });
    this.#form.side.value = String(side);
    for (const input of /** @type {HTMLInputElement[]} */ (all("#forced input"))) {
      input.checked = +input.value === forced;
      input.disabled = !choices.includes(+input.value);
      input.classList.toggle("fits", fitting.includes(+input.value));
    }
    const [headline, detail] = statusOf(this.#draft);
    setText(find("#editor-status strong"), headline);
    setText(find("#editor-status span"), detail);
    find("#editor-status").classList.toggle("fault", Boolean(fault));
    setText(find("#editor-done"), state && fault ? "Analyse anyway" : "Analyse");
    setEnabled("#editor-done", state !== null);
    setEnabled("#editor-undo", this.#earlier.length > 0);
  }
}

/** Return a headline and its detail. @param {Draft} draft */
function statusOf({ verdict: { state, fault }, fitting, side, forced }) {
  if (fault) return [state ? "No game reaches this" : "Impossible", sentences([fault])];
  if (state?.isOver()) return ending(state);
  if (forced !== null) return [`${SIDES[side]} to move`, sentences([whereToPlay({ forced })])];
  return [
    `Where must ${SIDES[side]} play?`,
    `${fitting.length} choices fit the marks. Pick one below.`,
  ];
}

/** @param {string} name @param {number} value */
function boardChoice(name, value) {
  const label = `${capitalised(name)} board`;
  const input = html("input", { type: "radio", name: "forced", value, "aria-label": label });
  return html("label", { title: label }, input, html("span"));
}
