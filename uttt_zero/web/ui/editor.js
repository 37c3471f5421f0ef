// The view in which a position is set up. Each unfinished set-up has an entry of its own.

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
  /** The entry in which the draft is kept, from its first edit until it is analysed or cleared. */
  #name;
  /** @type {Draft[]} */
  #earlier = [];

  /**
   * @param {import("../game/rules.js").Rules} rules
   * @param {(state: import("../game/rules.js").State) => void} onDone
   */
  constructor(rules, onDone) {
    this.#entry = `draft ${rules}`;
    this.#revive = (/** @type {any} */ stored) => Draft.revive(stored, rules);
    const own = tabStore.recall(this.#entry, (stored) => ({
      draft: this.#revive(stored),
      name: String(stored.name ?? this.#newName()),
    }));
    const start = own ?? this.#latest ?? { draft: new Draft(rules), name: this.#newName() };
    this.#draft = start.draft;
    this.#name = start.name;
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
      const { state, fault } = this.#draft.verdict;
      if (!state) return;
      browserStore.forget(this.#name);
      onDone(state);
      if (fault) notify(sentences([`no game reaches this position: ${fault}`]));
    });
  }

  /** @param {Draft} draft */
  take(draft, name = this.#newName()) {
    [this.#earlier, this.#name] = [[], name];
    this.#set(draft);
  }

  /** Go on with an unfinished set-up, this tab's if it has one. @param {Draft} otherwise */
  resume(otherwise) {
    const isOwn = browserStore.recall(this.#name, this.#revive) !== null;
    const unfinished = isOwn ? { draft: this.#draft, name: this.#name } : this.#latest;
    if (!unfinished) return this.take(otherwise);
    this.take(unfinished.draft, unfinished.name);
    const offer = { label: "Start from the analysis", run: () => this.#change(otherwise) };
    notify("This is the position that you were setting up.", offer);
  }

  /** The unfinished set-up that was begun last. Earlier releases kept one, without a time. */
  get #latest() {
    const names = [this.#entry, ...browserStore.names(`${this.#entry} `).sort()];
    return names
      .map((name) => ({
        name,
        draft: /** @type {Draft} */ (browserStore.recall(name, this.#revive)),
      }))
      .findLast(({ draft }) => draft);
  }

  #newName() {
    return `${this.#entry} ${Date.now()}`;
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
    if (draft.cells.some(Boolean)) browserStore.keep(this.#name, draft.content);
    else browserStore.forget(this.#name);
    this.#set(draft);
  }

  /** @param {Draft} draft */
  #set(draft) {
    this.#draft = draft;
    tabStore.keep(this.#entry, { ...draft.content, name: this.#name });
    this.open();
  }

  open() {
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
function statusOf({ verdict: { state, fault }, fitting, side, forced, countFault }) {
  if (fault) return [state ? "No game reaches this" : "Impossible", sentences([fault])];
  if (state?.isOver()) return ending(state);
  if (forced !== null) return [`${SIDES[side]} to move`, sentences([whereToPlay({ forced })])];
  const fit = fitting.length
    ? `${fitting.length} choices fit the marks`
    : `no game reaches this: ${countFault || "no choice fits the marks"}`;
  return [`Where must ${SIDES[side]} play?`, sentences([fit, "pick one below"])];
}

/** @param {string} name @param {number} value */
function boardChoice(name, value) {
  const label = `${capitalised(name)} board`;
  const input = html("input", { type: "radio", name: "forced", value, "aria-label": label });
  return html("label", { title: label }, input, html("span"));
}
