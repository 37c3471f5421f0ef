// Exact search from a tree's root. What it proves is written into the tree.

import { bitsOf, COUNT, FULL, RUNNING } from "../game/rules.js";
import { AlphaBeta, MATE } from "./alphabeta.js";
import { DRAW, LOSS, ROOT, UNPROVEN, WIN } from "./tree.js";

/** @import { State } from "../game/rules.js" */
/** @import { Limits } from "./search.js" */

// The solver may try for this share of a move's time, or this many nodes for each simulation.
const TIME_SHARE = 0.3;
const NODES_PER_SIMULATION = 20;
const NODES_PER_SECOND = 4e6; // only to guess whether a try is worth it
const SLICE = 100_000; // nodes between asking whether to go on
const OTHER_NODES = 4e6; // the most for the other moves of a solved position
const DISTANCE_NODES = 200_000; // for the root, and again for all of its moves

export class Endgame {
  #tree;
  #solver = new AlphaBeta();

  /** @param {import("./tree.js").Tree} tree */
  constructor(tree) {
    this.#tree = tree;
  }

  forget() {
    this.#solver.forget();
  }

  /**
   * Look for a win within two turns, whatever the budget. Then solve, if that is in reach.
   * @param {State} root @param {Limits} limits
   */
  async prove(root, limits) {
    for (const child of this.#children()) {
      const state = root.after(this.#tree.move[child]);
      if (root.isDead()) this.#record(child, DRAW, 0);
      else if (state.result !== RUNNING) this.#record(child, state.outcome(), 0);
      else if (losesNextTurn(state)) this.#record(child, LOSS, 2);
    }
    const nodes = NODES_PER_SIMULATION * limits.simulations;
    const seconds = (TIME_SHARE * (limits.deadline - performance.now())) / 1000;
    // The most empty cells with which this many nodes often solve a position.
    const reach = 2 * Math.log2(Math.min(nodes, seconds * NODES_PER_SECOND)) - 11;
    if (emptyCellsLeft(root) <= reach) {
      await this.#solve(
        root,
        limits,
        performance.now() + 1000 * seconds,
        this.#solver.nodes + nodes,
      );
    }
  }

  /**
   * Prove the other moves of a solved root. They take turns, so that a hard one does not hold up
   * the easy ones.
   * @param {State} root @param {Limits} limits
   */
  async proveOtherMoves(root, { simulations, deadline, mayGoOn }) {
    const { proof, move } = this.#tree;
    const open = () => this.#children().filter((child) => proof[child] === UNPROVEN);
    const lastNode = this.#solver.nodes + Math.min(NODES_PER_SIMULATION * simulations, OTHER_NODES);
    for (let slice = SLICE / 100; open().length > 0; slice = Math.min(2 * slice, SLICE)) {
      for (const child of open()) {
        const nodes = Math.min(slice, lastNode - this.#solver.nodes);
        if (nodes <= 0 || performance.now() >= deadline || !(await mayGoOn())) return;
        this.#try(child, root.after(move[child]), 1, nodes, deadline);
      }
    }
  }

  /**
   * Replace the distances of the root's moves, which are bounds, by exact ones. Return the moves
   * for which a quick search could do that, and the root's own exact distance.
   * @param {State} root
   */
  findExactDistances(root) {
    const { proof, distance, move } = this.#tree;
    /** @param {number} node @param {State} state @param {number} nodes */
    const pliesOf = (node, state, nodes) => {
      const least = MATE - state.ply - distance[node] - 1;
      const window = proof[node] === WIN ? [least, MATE] : [-MATE, -least];
      const score = this.#solver.solve(state, window, nodes, Infinity);
      return score && MATE - Math.abs(score) - state.ply;
    };
    const isDecided = (/** @type {number} */ node) => proof[node] === WIN || proof[node] === LOSS;
    const decided = this.#children().filter(isDecided);
    const moves = new Set();
    for (const child of decided) {
      const plies = pliesOf(child, root.after(move[child]), DISTANCE_NODES / decided.length);
      if (plies === null) continue;
      this.#record(child, proof[child], plies);
      moves.add(move[child]);
    }
    return { moves, root: isDecided(ROOT) ? pliesOf(ROOT, root, DISTANCE_NODES) : null };
  }

  /**
   * Find who wins after each move, which is cheap, and then how soon after the best moves.
   * @param {State} root @param {Limits} limits @param {number} giveUp @param {number} lastNode
   */
  async #solve(root, limits, giveUp, lastNode) {
    const { proof, distance, move } = this.#tree;
    /** @param {number} child @param {number} window */
    const settle = async (child, window) => {
      const state = root.after(move[child]);
      const deadline = proof[ROOT] === UNPROVEN ? giveUp : limits.deadline;
      // The slices grow, because one that only refills the table would get no further.
      for (let slice = SLICE; performance.now() < deadline; slice *= 1.2) {
        const nodes = Math.min(slice, lastNode - this.#solver.nodes);
        if (nodes <= 0 || !(await limits.mayGoOn())) break;
        if (this.#try(child, state, window, nodes, deadline)) return true;
      }
      return false;
    };
    for (const child of this.#children()) {
      if (proof[child] === UNPROVEN && !(await settle(child, 1))) return;
    }
    const best = this.#children().filter((child) => proof[child] === -proof[ROOT]);
    for (const child of best.sort((a, b) => distance[a] - distance[b])) {
      if (proof[child] !== DRAW && !(await settle(child, MATE))) return;
    }
  }

  /**
   * @param {number} child @param {State} state
   * @param {number} window @param {number} nodes @param {number} deadline
   */
  #try(child, state, window, nodes, deadline) {
    const score = this.#solver.solve(state, [-window, window], nodes, deadline);
    if (score === null) return false;
    this.#record(child, Math.sign(score), score && MATE - Math.abs(score) - state.ply);
    return true;
  }

  /** @param {number} child @param {number} proof @param {number} distance */
  #record(child, proof, distance) {
    this.#tree.prove(child, proof, distance);
    this.#tree.proveFromChildren(ROOT);
  }

  /** Return the root's children, the most promising first. */
  #children() {
    const { visits, prior } = this.#tree;
    return this.#tree.children(ROOT).sort((a, b) => visits[b] - visits[a] || prior[b] - prior[a]);
  }
}

/** Count the empty cells in the open boards. @param {State} state */
export function emptyCellsLeft(state) {
  return bitsOf(FULL ^ state.closed).reduce((sum, one) => sum + COUNT[state.emptyCells(one)], 0);
}

/** @param {State} state */
function losesNextTurn(state) {
  return state.legalMoves().every((move) => {
    const next = state.after(move);
    return next.result === RUNNING ? next.canWinAtOnce() : next.outcome() === 1;
  });
}
