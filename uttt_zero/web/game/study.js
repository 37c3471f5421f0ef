// What is on the analysis board: a tree, and the path to the position on show.

import { readDiagram } from "./diagrams.js";
import { isEmptyBoard, movesNamed, namesOf } from "./game.js";
import { GameTree } from "./game-tree.js";
import { digitsOf } from "./notation.js";

/** @typedef {{match: string, title: string, players: string[]}} Source a game that was played here */

/**
 * @typedef {object} Deletion
 * @property {string} path to the first move that was deleted
 * @property {number} rank of that move among those tried in its place
 * @property {string[]} lines that went through it
 * @property {Source | null} source
 */

const MOST_DELETIONS = 10;

/** A study never changes: each step or edit returns a new one. */
export class Study {
  /** The id is empty until the study is stored. */
  id = "";
  /** The deletions that can be undone, the latest last. @type {Deletion[]} */
  deletions = [];

  /** @param {GameTree} tree @param {number[]} path @param {Source | null} source */
  constructor(tree, path = tree.main.moves, source = null) {
    this.tree = tree;
    /** The whole line through the position on show. */
    this.line = tree.lineThrough(path);
    this.path = path.slice(0, sharedLength(path, this.line.moves));
    this.source = source;
  }

  /** @param {any} stored @param {import("./rules.js").Rules} rules */
  static revive({ start, lines, source, deletions = [], loaded = source ? lines[0] : "" }, rules) {
    const { state } = readDiagram(start, rules, false).game;
    const tree = grown(new GameTree(state, [], movesNamed(loaded)), lines);
    const players = source && [0, 1].map((side) => String(source.players[side]));
    const study = new Study(tree, undefined, source && { ...source, players });
    return Object.assign(study, { deletions: [...deletions] });
  }

  /** The fields that are stored. The path is not among them, as each tab has its own. */
  get content() {
    const { tree, source, deletions } = this;
    const [start, lines] = [digitsOf(tree.state), tree.lines().map(namesOf)];
    return { start, lines, source, deletions, loaded: namesOf(tree.loaded) };
  }

  /** Two studies with one key are copies of each other. */
  get key() {
    return JSON.stringify({ ...this.content, loaded: this.tree.main.moves });
  }

  get isBlank() {
    return isEmptyBoard(this.tree.state) && !this.tree.children.length && !this.deletions.length;
  }

  get state() {
    return this.line.states[this.path.length];
  }

  /** The number of the path's moves that are on the main line. */
  get branchPoint() {
    return sharedLength(this.path, this.tree.main.moves);
  }

  get isInVariation() {
    return this.branchPoint < this.path.length;
  }

  /** @param {string} id */
  withId(id) {
    return Object.assign(this.at(this.path), { id });
  }

  /** Go as far along the path as the tree does. @param {number[]} path */
  at(path, tree = this.tree, source = this.source) {
    return Object.assign(new Study(tree, path, source), { id: this.id, deletions: this.deletions });
  }

  /** Step along the line on show. @param {number} moves */
  step(moves) {
    return this.at(this.line.moves.slice(0, Math.max(0, this.path.length + moves)));
  }

  /** Go to another move that was tried in place of the last. @param {number} places */
  stepAside(places) {
    const before = this.path.slice(0, -1);
    const tried = this.tree.movesAfter(before);
    const other = tried[tried.indexOf(this.path[before.length]) + places];
    return this.path.length && other !== undefined ? this.at([...before, other]) : this;
  }

  /** Go to where the variation left the main line. */
  backToMain() {
    return this.at(this.path.slice(0, this.branchPoint));
  }

  /** @param {number} move */
  play(move) {
    const path = [...this.path, move];
    return this.at(path, this.tree.played(path));
  }

  /** Make the line on show the main line. */
  promoted() {
    return this.at(this.path, this.tree.promoted(this.line.moves));
  }

  /** Delete the last move, and all that follows it. */
  pruned() {
    const { path, source } = this;
    const rank = this.tree.movesAfter(path.slice(0, -1)).indexOf(path[path.length - 1]);
    const lines = this.tree.lines().filter((line) => sharedLength(path, line) === path.length);
    const deletion = { path: namesOf(path), rank, lines: lines.map(namesOf), source };
    const [tree, deletions] = [this.tree.without(path), [...this.deletions, deletion]];
    const study = this.at(this.path.slice(0, -1), tree, tree.children.length ? source : null);
    return Object.assign(study, { deletions: deletions.slice(-MOST_DELETIONS) });
  }

  /** Bring back what was last deleted, and keep what has been added since. */
  restored() {
    const { path, rank, lines, source } = this.deletions[this.deletions.length - 1];
    const tree = grown(this.tree, lines).ranked(movesNamed(path), rank);
    const study = this.at(movesNamed(path), tree, this.source ?? source);
    return Object.assign(study, { deletions: this.deletions.slice(0, -1) });
  }

  /**
   * Return this study at a link's position, if one of its lines has all of the link's moves.
   * @param {Study} linked
   */
  atLink({ tree, line, path }) {
    const before = tree.state.ply - this.tree.state.ply;
    const moves = this.tree.lines().find((moves) => {
      if (sharedLength(line.moves, moves.slice(before)) < line.moves.length) return false;
      const state = this.tree.lineThrough(moves).states[before];
      return state && digitsOf(state) === digitsOf(tree.state);
    });
    return moves && this.at(moves.slice(0, before + path.length));
  }

  /** Make a game that has gone on the main line. @param {number[]} moves @param {Source} source */
  following(moves, source) {
    return this.at(moves, this.tree.with(moves).promoted(moves, moves), source);
  }
}

/** @param {GameTree} tree @param {string[]} lines */
const grown = (tree, lines) => lines.reduce((so, line) => so.with(movesNamed(line)), tree);

/** @param {number[]} path @param {number[]} line */
function sharedLength(path, line) {
  const parting = path.findIndex((move, i) => move !== line[i]);
  return parting < 0 ? path.length : parting;
}
