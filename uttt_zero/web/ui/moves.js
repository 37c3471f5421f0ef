// A game's moves as a list, with each variation under the move that it replaces. Every move has a
// number of its own, as in errors and in the terminal.

import { SIDES } from "../game/notation.js";
import { html, setText } from "./dom.js";
import { moveLabel } from "./words.js";

/** @import { Branch, GameTree, Node } from "../game/game-tree.js" */
/** @import { Review } from "../game/review.js" */

const COLUMNS = 4;

export class MoveList {
  #root;
  #onPick;
  /** @type {GameTree | null} */
  #tree = null;
  /** @type {{node: HTMLElement, parent: Node, branch: Branch, path: number[]}[]} */
  #moves = [];
  /** @type {HTMLElement | undefined} */
  #current;

  /**
   * @param {HTMLElement} root @param {(path: number[]) => void} [onPick] makes each move a button
   */
  constructor(root, onPick) {
    this.#root = root;
    this.#onPick = onPick;
  }

  /** @param {GameTree} tree @param {number[]} path @param {Review} [review] */
  show(tree, path, review) {
    const hadFocus = this.#root.contains(document.activeElement);
    if (tree !== this.#tree) {
      this.#tree = tree;
      this.#moves = [];
      this.#root.replaceChildren(...this.#line(tree, tree.written.children, [], true));
    }
    const current = this.#moves.findLast((move) => String(move.path) === String(path))?.node;
    // The list is one stop for the Tab key.
    const stop = current ?? this.#root.querySelector("button");
    for (const { node, parent, branch, path } of this.#moves) {
      const mark = review?.slip(parent.state, branch.move, branch.state)?.mark ?? "";
      const label = moveLabel(path.length, branch.move, mark);
      setText(node.children[1], label.slice(label.indexOf(" ") + 1));
      node.dataset.mark = mark;
      node.ariaCurrent = node === current ? "step" : null;
      if (!this.#onPick) continue;
      node.tabIndex = node === stop ? 0 : -1;
      node.ariaLabel =
        `${SIDES[parent.state.side]}, ${moveLabel(path.length, branch.move)} ${mark}`.trim();
    }
    if (current !== this.#current) {
      this.#root.scrollTop = (current?.offsetTop ?? 0) - this.#root.clientHeight / 2;
      if (hadFocus) stop?.focus({ preventScroll: true });
    }
    this.#current = current;
  }

  /**
   * @param {Node} parent @param {Branch[]} branches @param {number[]} path @param {boolean} isMain
   * @returns {(HTMLElement | string)[]}
   */
  #line(parent, [first, ...others], path, isMain) {
    if (!first) return [];
    const variations = others.flatMap((other) => {
      const moves = this.#line(parent, [other], path, false);
      return [" ", html("span", { class: "variation" }, "(", ...moves, ")")];
    });
    const next = [...path, first.move];
    const [node, rest] = [
      this.#move(parent, first, next),
      this.#line(first, first.children, next, isMain),
    ];
    // X keeps to the odd columns, whoever begins.
    const place = path.length + (this.#tree?.state.side ?? 0);
    if (isMain) node.style.gridColumn = String(1 + (place % COLUMNS));
    return [node, ...variations, ...(rest.length ? [" ", ...rest] : [])];
  }

  /** @param {Node} parent @param {Branch} branch @param {number[]} path */
  #move(parent, branch, path) {
    const attributes = { class: `move plain ${SIDES[parent.state.side].toLowerCase()}` };
    const parts = [html("small", {}, `${path.length}.`), " ", html("b")];
    const node = html(this.#onPick ? "button" : "span", attributes, ...parts);
    node.onclick = () => this.#onPick?.(path);
    this.#moves.push({ node, parent, branch, path });
    return node;
  }
}
