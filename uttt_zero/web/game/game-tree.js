// A game with its variations. A path is the moves from the start, and a first child is the main one.

import { Game, requireLegal } from "./game.js";
import { InputError } from "./notation.js";

/** @import { State } from "./rules.js" */
/** @typedef {{state: State, children: Branch[]}} Node */
/** @typedef {Node & {move: number}} Branch */

export const MOST_MOVES = 1000; // so that its text fits the reader's longest line
export const TOO_LARGE = `an analysis holds at most ${MOST_MOVES.toLocaleString("en")} moves`;

/** A tree is immutable: each edit returns a new one, which shares the unchanged nodes. */
export class GameTree {
  /**
   * @param {State} state @param {Branch[]} children
   * @param {number[]} loaded the game that was played or pasted, if there is one. Moves that are
   *   tried at its end are a variation.
   */
  constructor(state, children = [], loaded = []) {
    this.state = state;
    this.children = children;
    this.loaded = loaded;
  }

  /** @param {Game} game */
  static of(game) {
    return new GameTree(game.states[0], [], game.moves).with(game.moves);
  }

  get main() {
    return this.lineThrough([]);
  }

  get size() {
    return sizeOf(this);
  }

  /** The tree to write out. As in PGN, a variation at the game's end repeats its last move. */
  get written() {
    const end = this.#end;
    return this.#edited(this.loaded.slice(0, -1), ({ children }) =>
      children.flatMap((child) =>
        child === end && end.children.length ? [{ ...end, children: [] }, end] : child,
      ),
    );
  }

  /** @returns {Branch | undefined} */
  get #end() {
    return this.#along(this.loaded)[this.loaded.length - 1];
  }

  /**
   * Return the line that follows a path as far as the tree has it, and then the main moves.
   * @param {number[]} path @returns {Game}
   */
  lineThrough(path) {
    const [branches, end] = [this.#along(path), this.#end];
    let node = branches.at(-1) ?? this;
    for (; node !== end && node.children.length; node = node.children[0]) {
      branches.push(node.children[0]);
    }
    const states = [this, ...branches].map(({ state }) => state);
    return Object.assign(new Game(this.state), { states, moves: branches.map(({ move }) => move) });
  }

  /** Return the moves that have been tried at the end of a path. @param {number[]} path */
  movesAfter(path) {
    return (this.#along(path).at(-1) ?? this).children.map(({ move }) => move);
  }

  /** Return the path to each leaf, the main line first. */
  lines() {
    return linesFrom(this);
  }

  /**
   * Return the tree with a path added. A new move becomes the last variation.
   * @param {number[]} path
   */
  with(path) {
    const known = this.#along(path).length;
    if (known === path.length) return this;
    if (this.size + path.length - known > MOST_MOVES) throw new InputError(TOO_LARGE);
    return this.#edited(path.slice(0, known), ({ state, children }) => [
      ...children,
      grown(state, path.slice(known)),
    ]);
  }

  /**
   * Return the tree without the path's last move and all that follows it.
   * @param {number[]} path
   */
  without(path) {
    return this.#edited(path.slice(0, -1), ({ children }) =>
      children.filter(({ move }) => move !== path.at(-1)),
    );
  }

  /**
   * Return the tree with the path's last move at this place among its alternatives.
   * @param {number[]} path @param {number} rank
   */
  ranked(path, rank) {
    const [branch] = this.#along(path).slice(-1);
    return this.#edited(path.slice(0, -1), ({ children }) =>
      children.filter((child) => child !== branch).toSpliced(rank, 0, branch),
    );
  }

  /** Return the tree with this line as the main one. @param {number[]} line */
  promoted(line, loaded = this.#end ? line : []) {
    const tree = new GameTree(this.state, this.children, loaded);
    return line.reduce((so, _, i) => so.ranked(line.slice(0, i + 1), 0), tree);
  }

  /**
   * Return the tree with a path that was just played. While a game is entered by hand, a line
   * that outgrows the main line, or is as long and finished, replaces it. That mends a wrong click.
   * @param {number[]} path
   */
  played(path) {
    const [tree, { moves, state }] = [this.with(path), this.main];
    const lead = path.length - moves.length;
    const outgrows =
      tree !== this && (lead === 1 || (!lead && tree.#along(path).at(-1)?.state.isOver()));
    return outgrows && !this.#end && !state.isOver() ? tree.promoted(path) : tree;
  }

  /** @param {number[]} path */
  #along(path) {
    /** @type {Branch[]} */
    const branches = [];
    for (const move of path) {
      const next = (branches.at(-1) ?? this).children.find((child) => child.move === move);
      if (!next) break;
      branches.push(next);
    }
    return branches;
  }

  /** @param {number[]} path @param {(node: Node) => Branch[]} edit gives a node's new children */
  #edited(path, edit) {
    /** @param {Node} node @param {number} depth @returns {Branch[]} */
    const childrenOf = (node, depth) =>
      depth === path.length
        ? edit(node)
        : node.children.map((child) =>
            child.move === path[depth]
              ? { ...child, children: childrenOf(child, depth + 1) }
              : child,
          );
    return new GameTree(this.state, childrenOf(this, 0), this.loaded);
  }
}

/** @param {Node} node @returns {number} */
const sizeOf = ({ children }) => children.reduce((sum, child) => sum + 1 + sizeOf(child), 0);

/** @param {Node} node @returns {number[][]} */
const linesFrom = ({ children }) =>
  children.length
    ? children.flatMap((child) => linesFrom(child).map((line) => [child.move, ...line]))
    : [[]];

/** @param {State} before @param {number[]} moves @returns {Branch} */
function grown(before, [move, ...rest]) {
  requireLegal(before, move);
  const state = before.after(move);
  return { move, state, children: rest.length ? [grown(state, rest)] : [] };
}
