// A search tree in flat arrays: growing it, backing up, and proving results.
// A node's children lie side by side. Every value and proof is for the side to move at that node.

import { RUNNING } from "../game/rules.js";

/** @import { State } from "../game/rules.js" */

export const [LOSS, DRAW, WIN, UNPROVEN] = [-1, 0, 1, 2];
export const ROOT = 0;
export const NO_NODE = -1;
const LOWEST_LOGIT = -40;
const CHOICE_SHARE = 0.1; // of the most visits: a move with fewer is never chosen for its value
const KEPT = -1; // in `pending`, while the pool is compacted

export class Tree {
  /** @param {number} capacity @param {{policyTemperature: number, caution: number}} settings */
  constructor(capacity, { policyTemperature, caution }) {
    this.capacity = capacity;
    this.temperature = policyTemperature;
    this.caution = caution;
    this.free = 0;
    this.prior = new Float32Array(capacity);
    this.visits = new Int32Array(capacity);
    /** The mean of win minus loss. */
    this.value = new Float32Array(capacity);
    /** The mean chance of a draw. */
    this.draw = new Float32Array(capacity);
    this.parent = new Int32Array(capacity);
    this.firstChild = new Int32Array(capacity);
    this.childCount = new Uint8Array(capacity);
    /** The number of leaves below each node that wait for the net. */
    this.pending = new Int8Array(capacity);
    this.move = new Uint8Array(capacity);
    this.proof = new Int8Array(capacity);
    /** The number of plies from a proven node to the end of the game. */
    this.distance = new Int8Array(capacity);
  }

  clear() {
    this.#reset(ROOT, NO_NODE);
    this.free = 1;
  }

  /** @param {number} node */
  children(node) {
    return Array.from({ length: this.childCount[node] }, (_, i) => this.firstChild[node] + i);
  }

  /**
   * Give a leaf its children and the net's answer, and back that up.
   * @param {number} node
   * @param {State} state
   * @param {Float32Array} logits
   * @param {Float32Array} wdl
   */
  expand(node, state, logits, wdl) {
    const { prior, move } = this;
    const first = this.free;
    const end = state.listMoves(move, first);
    let top = -Infinity;
    let total = 0;
    for (let child = first; child < end; child++) top = Math.max(top, logits[move[child]]);
    for (let child = first; child < end; child++) {
      this.#reset(child, node);
      prior[child] = Math.exp(Math.max(logits[move[child]] - top, LOWEST_LOGIT) / this.temperature);
      total += prior[child];
    }
    for (let child = first; child < end; child++) prior[child] /= total;
    if (!Number.isFinite(total + wdl[0] + wdl[1] + wdl[2])) {
      throw new Error("the net gave a value that is not finite");
    }
    this.firstChild[node] = first;
    this.childCount[node] = end - first;
    this.free = end;
    this.backUp(node, wdl[0] - wdl[2], wdl[1]);
  }

  /**
   * Add a visit from a leaf up to the root. A proven node passes on its exact result instead.
   * @param {number} leaf @param {number} value @param {number} draw
   */
  backUp(leaf, value, draw) {
    let childIsProven = false;
    for (let node = leaf; node !== NO_NODE; node = this.parent[node]) {
      const visits = ++this.visits[node];
      if (childIsProven) this.proveFromChildren(node);
      childIsProven = this.proof[node] !== UNPROVEN;
      if (childIsProven) {
        value = this.value[node];
        draw = this.draw[node];
      } else {
        this.value[node] += (value - this.value[node]) / visits;
        this.draw[node] += (draw - this.draw[node]) / visits;
      }
      value = -value;
    }
  }

  /** @param {number} leaf @param {number} change */
  addPending(leaf, change) {
    for (let node = leaf; node !== NO_NODE; node = this.parent[node]) this.pending[node] += change;
  }

  /** @param {number} node @param {number} proof @param {number} distance */
  prove(node, proof, distance) {
    this.proof[node] = proof;
    this.distance[node] = distance;
    this.value[node] = proof;
    this.draw[node] = Number(proof === DRAW);
  }

  /**
   * Prove a leaf if its game is over, or can be won in one move.
   * @param {number} node @param {State} state
   */
  proveOnSight(node, state) {
    if (state.result !== RUNNING) this.prove(node, state.outcome(), 0);
    else if (state.canWinAtOnce()) this.prove(node, WIN, 1);
  }

  /**
   * Prove a node if its children settle it, by the shortest win or else the longest line.
   * @param {number} node
   */
  proveFromChildren(node) {
    let [best, distance, isSettled] = [LOSS, 0, true];
    const end = this.firstChild[node] + this.childCount[node];
    for (let child = this.firstChild[node]; child < end; child++) {
      if (this.proof[child] === UNPROVEN) isSettled = false;
      else if (-this.proof[child] > best)
        [best, distance] = [-this.proof[child], this.distance[child]];
      else if (-this.proof[child] === best) {
        distance = (best === WIN ? Math.min : Math.max)(distance, this.distance[child]);
      }
    }
    if (isSettled || best === WIN) this.prove(node, best, distance + 1);
  }

  /**
   * Make `top` the root, and free all else. A child always lies after its parent, so one sweep can
   * slide the kept nodes to the front.
   * @param {number} top
   */
  keepSubtree(top) {
    const { pending, parent, firstChild } = this;
    const columns = Object.values(this).filter((field) => typeof field === "object");
    let free = 0;
    [pending[top], parent[top]] = [KEPT, NO_NODE];
    for (let node = top; node < this.free; node++) {
      if (pending[node] !== KEPT) continue;
      for (const column of columns) column[free] = column[node];
      pending[free] = 0;
      if (free > ROOT && firstChild[parent[free]] === node) firstChild[parent[free]] = free;
      const end = firstChild[free] + this.childCount[free];
      for (let child = firstChild[free]; child < end; child++) {
        parent[child] = free;
        pending[child] = KEPT;
      }
      free++;
    }
    this.free = free;
    // A proof from the solver has no children to show which move makes it good.
    this.proof[ROOT] = UNPROVEN;
    if (this.childCount[ROOT] > 0) this.proveFromChildren(ROOT);
  }

  /**
   * Return the priors of all of one node's children, as they were before the policy temperature.
   * @param {number[]} children
   */
  netPriors(children) {
    const priors = children.map((child) => this.prior[child] ** this.temperature);
    const total = priors.reduce((sum, prior) => sum + prior, 0);
    return priors.map((prior) => prior / total);
  }

  /**
   * Return a node's children in order: wins by distance, the surest move, the rest by visits, and
   * then losses.
   * @param {number} node
   */
  rankedChildren(node) {
    const { proof, distance, visits, value, prior } = this;
    /** @param {number} child */
    const verdict = (child) =>
      proof[child] === UNPROVEN ? 0 : proof[child] * (100 - distance[child]);
    const ranked = this.children(node).sort(
      (a, b) =>
        verdict(a) - verdict(b) ||
        visits[b] - visits[a] ||
        value[a] - value[b] ||
        prior[b] - prior[a],
    );
    if (ranked.length === 0 || verdict(ranked[0]) !== 0) return ranked;
    const bound = (/** @type {number} */ child) =>
      -value[child] - this.caution / Math.sqrt(visits[child] + 1);
    const surest = ranked
      .filter((child) => verdict(child) === 0 && visits[child] >= CHOICE_SHARE * visits[ranked[0]])
      .reduce((best, child) => (bound(child) > bound(best) ? child : best));
    ranked.sort((a, b) => Number(b === surest) - Number(a === surest));
    // A draw from the solver has no visits yet, and beats any move that looks worse.
    if (value[surest] > 0) {
      ranked.sort((a, b) => Number(proof[b] === DRAW) - Number(proof[a] === DRAW));
    }
    return ranked;
  }

  /** @param {number} node @param {number} parent */
  #reset(node, parent) {
    this.visits[node] = this.value[node] = this.draw[node] = 0;
    this.childCount[node] = this.pending[node] = this.distance[node] = 0;
    this.parent[node] = parent;
    this.proof[node] = UNPROVEN;
  }
}
