// The game as text: the box shows it, loads what is pasted in, and copies it out.

import { GameTree } from "../game/game-tree.js";
import { MoveError } from "../game/move-lists.js";
import { attempt, InputError } from "../game/notation.js";
import { readPasted } from "../game/pasted.js";
import { Study } from "../game/study.js";
import { positionText, treeText } from "../game/variations.js";
import { linkTo } from "./address.js";
import { find, findForm, keepingFocus, setEnabled } from "./dom.js";
import { offerButton } from "./notices.js";
import { isPlainKey, onPress } from "./presses.js";
import { tabStore } from "./storage.js";
import { counted, MARK_SIGNS, sentences, slipText } from "./words.js";

/** @import { Salvage } from "../game/link.js" */
/** @import { Review } from "../game/review.js" */

export class TextBox {
  #form = findForm("#paste");
  #box = /** @type {HTMLTextAreaElement} */ (this.#form.text);
  #rules;
  #onLoad;
  #study;
  /** Whether the box holds the user's own text, which a change to the game must not replace. */
  #isOwn = false;

  /**
   * @param {import("../game/rules.js").Rules} rules
   * @param {Study} study
   * @param {Review} review
   * @param {(found: Salvage, text: string) => void} onLoad
   */
  constructor(rules, study, review, onLoad) {
    this.#rules = rules;
    this.#study = study;
    this.#onLoad = onLoad;
    onPress("#copy-link", () => this.#copy("link", linkTo(this.#study)));
    onPress("#copy-game", () => this.#copy("game", treeText(this.#study.tree)));
    onPress("#copy-review", () => this.#copy("review", reviewText(this.#study.tree, review)));
    onPress("#copy-position", () => this.#copy("position", positionText(this.#study.state)));
    onPress("#release", () => keepingFocus(this.#box, () => this.release()));
    this.#form.notation.onchange = () => this.#load();
    this.#form.onsubmit = (event) => {
      event.preventDefault();
      this.#load();
    };
    this.#box.oninput = () => {
      this.#form.notation.value = "auto"; // a notation is chosen for one text
      find("#paste-note").querySelector("button")?.remove(); // it would bring back the old text
      this.hold(this.#box.value);
    };
    this.#box.onfocus = () => this.#isOwn || this.#box.select();
    this.#box.onblur = () => this.#box.value.trim() || this.release();
    this.#box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || !isPlainKey(event)) return;
      event.preventDefault();
      this.#load();
    };
    addEventListener("resize", () => this.#fit());
  }

  /**
   * Show a study, or the user's own text if that was left beside this study.
   * @param {Study} study
   */
  open(study) {
    this.#study = study;
    const left = tabStore.recall("text", (one) => ({ text: String(one.text), id: one.study }));
    this.#mirror();
    if (left?.id === study.id) this.hold(left.text);
  }

  /** @param {Study} study */
  show(study) {
    this.#study = study;
    setEnabled("#copy-game", treeText(study.tree) !== "");
    setEnabled("#copy-review", study.tree.children.length > 0);
    if (this.#isOwn) this.hold(this.#box.value);
    else this.#mirror();
  }

  /** @param {string} text */
  hold(text) {
    this.#fill(text, true);
    tabStore.keep("text", { text, study: this.#study.id });
  }

  /** Show the game again. */
  release() {
    tabStore.forget("text");
    this.#mirror();
  }

  /** @param {string} text */
  paste(text) {
    this.release();
    this.hold(text);
    this.#load();
  }

  #mirror() {
    this.#form.notation.value = "auto";
    find("#numbers").hidden = true;
    this.#tell("");
    this.#fill(treeText(this.#study.tree), false);
  }

  /** @param {string} text @param {boolean} isOwn */
  #fill(text, isOwn) {
    this.#isOwn = isOwn;
    find("#loaders").hidden = !isOwn;
    find("#copiers").hidden = isOwn;
    if (this.#box.value !== text) this.#box.value = text;
    this.#fit();
  }

  #fit() {
    const { style } = this.#box;
    // The form keeps its height meanwhile, or the page would scroll.
    this.#form.style.minHeight = `${this.#form.offsetHeight}px`;
    style.height = "";
    style.height = `${this.#box.scrollHeight + this.#box.offsetHeight - this.#box.clientHeight}px`;
    this.#form.style.minHeight = "";
  }

  #load() {
    const text = this.#box.value;
    const found = attempt(() => {
      if (!text.trim()) throw new InputError("there is nothing to load: try e5 d6");
      return readPasted(text, this.#rules, this.#form.notation.value);
    });
    if (!(found instanceof InputError)) {
      this.release();
      return this.#onLoad(found, text);
    }
    find("#numbers").hidden = false;
    this.#tell(sentences([found.message]), true);
    if (found instanceof MoveError && found.before.moves.length) {
      const study = new Study(new GameTree(found.before.states[0]).with(found.before.moves));
      const run = () => {
        this.#onLoad({ study, notes: [], fault: "" }, text);
        this.hold(text);
      };
      const label = `Load the ${counted(study.path.length, "move")} before it`;
      find("#paste-note").append(" ", offerButton({ label, run }));
    }
    find("#paste-note").scrollIntoView({ block: "nearest" });
  }

  /** @param {string} what @param {string} text */
  async #copy(what, text) {
    try {
      await navigator.clipboard.writeText(text);
      this.#tell(`The ${what} is copied.`);
    } catch {
      this.hold(text);
      this.#box.select();
      this.#tell(`The browser would not copy the ${what}, so it is in the box.`);
    }
  }

  /** @param {string} text */
  #tell(text, isError = false) {
    find("#paste-note").textContent = text;
    this.#box.ariaInvalid = String(isError);
  }
}

/**
 * Return the game with its marks, and a remark if some may be missing.
 * @param {GameTree} tree @param {Review} review
 */
function reviewText(tree, review) {
  const { main } = tree;
  const slips = review.slips(main);
  const remarks = new Map(
    slips.map((slip) => [slip.number, { sign: MARK_SIGNS[slip.mark], comment: slipText(slip) }]),
  );
  const isWhole = main.states.every((state) => review.verdict(state));
  return treeText(tree, remarks) + (isWhole ? "" : " {The review was not finished}");
}
