// The Analyse view: a position, its best lines, and the game and variations around it.

import { partsOf, readLink } from "../game/link.js";
import { attempt, InputError } from "../game/notation.js";
import { Address } from "./address.js";
import { Analyst } from "./analyst.js";
import { Board } from "./board.js";
import { find, keepingFocus, setEnabled, setText } from "./dom.js";
import { showChances, showLines, showStatus } from "./lines.js";
import { MoveList } from "./moves.js";
import { notify } from "./notices.js";
import { isPlainKey, notTwice, onPress } from "./presses.js";
import { RecentList } from "./recent.js";
import { onOtherTab } from "./storage.js";
import { Summary } from "./summary.js";
import { TextBox } from "./text-box.js";
import {
  bestOf,
  capitalised,
  costOf,
  counted,
  describeStudy,
  moveLabel,
  sentences,
} from "./words.js";

/** @import { Salvage } from "../game/link.js" */
/** @import { Slip } from "../game/review.js" */
/** @import { Study } from "../game/study.js" */
/**
 * @typedef {object} Ways the ways to leave this view, or to enter it afresh
 * @property {(take: () => void) => void} analyse shows what `take` puts on the desk, as a new
 *   entry in the history
 * @property {(draft: import("../game/draft.js").Draft) => void} edit
 */

/** @type {Record<string, (study: Study) => Study>} */
const KEYS = {
  ArrowLeft: (study) => study.step(-1),
  ArrowRight: (study) => study.step(1),
  Home: (study) => study.step(-Infinity),
  End: (study) => study.step(Infinity),
  Escape: (study) => study.backToMain(),
};
/** These keys work only in the move list. Elsewhere they scroll. @type {typeof KEYS} */
const LIST_KEYS = {
  ArrowUp: (study) => study.stepAside(-1),
  ArrowDown: (study) => study.stepAside(1),
};

export class AnalysisView {
  root = find("#analysis");
  #rules;
  #desk;
  #ways;
  #analyst;
  #box;
  #address = new Address();
  #board = new Board(find("#analysis-board"), (move, isByPointer) => {
    if (isByPointer) this.root.focus({ preventScroll: true }); // so that the arrow keys step
    this.#play(move);
  });
  #jump = (/** @type {number[]} */ path) => {
    this.#go(this.#study.at(path));
    find(".stage", this.root).scrollIntoView({ block: "nearest" }); // on a phone it is far above
  };
  #moves = new MoveList(find("#analysis-moves"), this.#jump);
  #summary = new Summary((path) => this.#go(this.#study.at(path)), this.#jump);
  #recent;
  #playLine = notTwice((/** @type {number} */ move) => this.#play(move));

  /**
   * @param {import("../engine/site.js").Site} site
   * @param {import("../engine/client.js").Engine} engine
   * @param {import("./desk.js").Desk} desk
   * @param {Ways} ways
   */
  constructor(site, engine, desk, ways) {
    this.#rules = site.rules;
    this.#desk = desk;
    this.#ways = ways;
    this.#analyst = new Analyst(site, engine, () => keepingFocus(this.root, () => this.#show()));
    this.#box = new TextBox(site.rules, desk.study, this.#analyst.review, (found, text) => {
      ways.analyse(() => desk.takeFound(found));
      this.#report(found, text);
    });
    const rowOf = (/** @type {Study} */ study) => ({
      ...describeStudy(study),
      open: () => ways.analyse(() => desk.take(study)),
    });
    const refresh = () => this.#go(this.#study);
    this.#recent = new RecentList(find("#recent-studies"), desk.shelf, rowOf, refresh);
    for (const [button, key] of Object.entries({
      "#first": "Home",
      "#back": "ArrowLeft",
      "#forward": "ArrowRight",
      "#last": "End",
      "#to-main": "Escape",
    })) {
      onPress(button, () => this.#go(KEYS[key](this.#study)));
    }
    onPress("#promote", () => this.#go(this.#study.promoted()));
    onPress(
      "#prune",
      notTwice(() => this.#go(this.#study.pruned())),
    );
    onPress("#restore", () =>
      keepingFocus(this.root, () => this.#try(() => this.#study.restored())),
    );
    onPress("#try-best", () => this.#tryBest());
    onPress("#clear", () => ways.analyse(() => desk.take(desk.blank)));
    addEventListener("keydown", (event) => this.#takeKey(event));
    addEventListener("paste", (event) => this.#takePaste(event));
    onOtherTab(() => {
      const hasChanged = desk.follow();
      if (this.root.hidden) return;
      if (hasChanged) this.#go(this.#study);
      else this.#recent.show();
    });
  }

  /** Show what the history or the address names, or else what is on the desk. */
  open() {
    const link = location.href;
    const isNew = !this.#desk.resume(history.state) && partsOf(link).length > 0;
    const found = isNew ? readLink(link, this.#rules) : undefined;
    if (found) this.#desk.takeFound(found);
    this.#box.open(this.#study);
    this.#go(this.#study, !found?.fault);
    if (found) this.#report(found, link);
  }

  refresh() {
    const { state, tree, line } = this.#study;
    this.#analyst.study(state, [...tree.main.states, ...line.states]);
  }

  /** @param {boolean} isCurrent whether the history is still at this view's entry */
  close(isCurrent) {
    if (isCurrent) this.#address.flush();
    this.#address.drop();
    this.#analyst.stop();
  }

  get #study() {
    return this.#desk.study;
  }

  get #slip() {
    const { line, path, state } = this.#study;
    const last = path.length - 1;
    return last < 0 ? undefined : this.#analyst.review.slip(line.states[last], path[last], state);
  }

  /** @param {Salvage} found @param {string} text */
  #report({ study, notes, fault, draft, isPartial }, text) {
    if (fault || isPartial) this.#box.hold(text);
    if (draft) this.#ways.edit(draft);
    if (notes.length)
      notify(sentences(isPartial ? [...notes, "the text is still in the box"] : notes));
    if (!fault) return;
    const moves = study.line.moves.length;
    const read = moves ? `${counted(moves, "move")} could be read, and ` : "";
    const kept = draft
      ? `its marks are set up here: ${text.trim()}`
      : `${read}its text is in the box`;
    notify(sentences([`this link is cut short or damaged (${fault})`, kept]));
  }

  /** @param {Study} study @param {boolean} setsAddress false while it holds a damaged link */
  #go(study, setsAddress = true) {
    this.#desk.update(study);
    if (setsAddress) this.#address.follow(this.#study);
    this.#box.show(this.#study);
    this.#recent.show();
    this.refresh();
  }

  /** @param {number} move */
  #play(move) {
    const { state } = this.#study;
    if (!state.isOver() && state.legalMoves().includes(move))
      this.#try(() => this.#study.play(move));
  }

  #tryBest() {
    const slip = this.#slip;
    if (slip) this.#try(() => this.#study.step(-1).play(slip.best));
  }

  /** @param {() => Study} grow */
  #try(grow) {
    const next = attempt(grow);
    if (next instanceof InputError) notify(sentences([next.message, "delete a variation first"]));
    else this.#go(next);
  }

  /** @param {KeyboardEvent} event */
  #takeKey(event) {
    const target = /** @type {Element} */ (event.target);
    if (this.root.hidden || !isPlainKey(event) || target.closest("textarea, select")) return;
    const action = KEYS[event.key] ?? (target.closest(".moves") && LIST_KEYS[event.key]);
    if (!action) return;
    event.preventDefault();
    this.#go(action(this.#study));
  }

  /** @param {ClipboardEvent} event */
  #takePaste({ target, clipboardData }) {
    const text = clipboardData?.getData("text");
    const isInBox = target instanceof HTMLTextAreaElement && document.activeElement === target;
    if (text && !this.root.hidden && !isInBox) this.#box.paste(text);
  }

  #show() {
    const study = this.#study;
    const { state, path, line, tree, source, isInVariation } = study;
    const { review, isBusy } = this.#analyst;
    const [analysis, slip] = [this.#analyst.about(state), this.#slip];
    this.#board.show({ state, last: path.at(-1), isOpen: true, lines: analysis?.lines, slip });
    showChances(analysis?.chances ?? review.verdict(state)?.chances);
    showStatus(state, analysis, isBusy);
    showLines(state, analysis, this.#playLine);
    showSlip(slip, path.length);
    this.#moves.show(tree, path, review);
    this.#summary.show(study, review, isBusy);
    setText(find("#study-title"), source?.title ?? "Moves");
    find("#to-main").classList.toggle("primary", isInVariation);
    for (const button of ["#to-main", "#promote"]) setEnabled(button, isInVariation);
    for (const button of ["#first", "#back", "#prune"]) setEnabled(button, path.length > 0);
    for (const button of ["#forward", "#last"]) setEnabled(button, path.length < line.moves.length);
    setEnabled("#clear", !study.isBlank);
    const deleted = study.deletions.at(-1)?.path.split(" ");
    find("#edit-note").hidden = !deleted;
    if (deleted)
      setText(find("#edit-note span"), `Deleted from ${deleted.length}. ${deleted.at(-1)}.`);
  }
}

/** @param {Slip | undefined} slip @param {number} number */
function showSlip(slip, number) {
  const remark = find("#remark");
  remark.hidden = !slip;
  if (!slip) return;
  remark.dataset.mark = slip.mark;
  setText(find("b", remark), moveLabel(number, slip.move, slip.mark));
  setText(find("span", remark), `${capitalised(slip.mark)} −${costOf(slip)}`);
  setText(find("#try-best"), bestOf(slip));
}
