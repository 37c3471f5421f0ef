// PUCT on one tree, which gives the net several leaves at once by virtual loss.
// It follows the Python package's `search/single_tree.py` and `search/timed.py` step for step.

import { CODE_LENGTH, encode } from "../game/encoding.js";
import { digitsOf } from "../game/notation.js";
import { MOVES, State } from "../game/rules.js";
import { Endgame } from "./endgame.js";
import { NO_NODE, ROOT, Tree, UNPROVEN, WIN } from "./tree.js";

/** @typedef {{logits: Float32Array, wdl: Float32Array}} Prediction */
/**
 * @typedef {(codes: Int32Array) => Prediction | Promise<Prediction>} Net
 *   evaluates up to `MOST_LEAVES` positions
 */
/**
 * @typedef {Record<"exploration" | "explorationGrowth" | "deepExploration" | "firstPlayReduction"
 *   | "policyTemperature" | "caution", number>} SearchSettings as `docs/tuning.md` explains them
 */
/** @typedef {{simulations?: number, seconds?: number}} Budget the first limit reached ends it */
/** @typedef {{simulations: number, deadline: number, mayGoOn: () => Promise<boolean>}} Limits */

export const MOST_LEAVES = 32;
// A small tree takes its leaves one by one, as every virtual loss would distort it.
const VISITS_PER_LEAF = 32;
const BATCH_VISITS = 256; // from here on it takes at least half of `MOST_LEAVES`
const DEEP_VISITS = 19_652; // AlphaZero's value
const MOST_DESCENTS = 128; // for one batch, as proven leaves do not fill it
const POOL_NODES = 3_000_000; // 87 MB when it is full, which ends a search

export class Search {
  tree;
  root = new State();
  #hasRoot = false;
  #net;
  #settings;
  #endgame;
  #leaves = Array.from({ length: MOST_LEAVES }, () => new State());
  #leafNodes = new Int32Array(MOST_LEAVES);
  #batch = new Int32Array(MOST_LEAVES * CODE_LENGTH);

  /** @param {Net} net @param {SearchSettings} settings */
  constructor(net, settings) {
    this.#net = net;
    this.#settings = settings;
    this.tree = new Tree(POOL_NODES, settings);
    this.#endgame = new Endgame(this.tree);
  }

  forget() {
    this.#hasRoot = false;
    this.#endgame.forget();
  }

  /**
   * Search a running game, and return the number of new simulations. A proof ends the search early.
   * @param {State} state
   * @param {Budget} budget
   * @param {() => Promise<boolean>} mayGoOn is asked between batches
   */
  async think(state, { simulations = Infinity, seconds = Infinity }, mayGoOn = async () => true) {
    const { tree } = this;
    const deadline = performance.now() + 1000 * seconds;
    this.#moveRoot(state);
    if (tree.childCount[ROOT] === 0) await this.#simulate(1);
    const before = tree.visits[ROOT];
    await this.#endgame.prove(this.root, { simulations, deadline, mayGoOn });
    while (tree.proof[ROOT] === UNPROVEN && tree.free + MOST_LEAVES * MOVES <= tree.capacity) {
      const left = before + simulations - tree.visits[ROOT];
      if (left <= 0) break;
      await this.#simulate(left);
      if (performance.now() >= deadline || !(await mayGoOn())) break;
    }
    return tree.visits[ROOT] - before;
  }

  /**
   * Search a position. If that solves it, spend the rest of the budget on proving its other moves.
   * @param {State} state @param {Budget} budget @param {() => Promise<boolean>} mayGoOn
   */
  async study(state, budget, mayGoOn = async () => true) {
    const deadline = performance.now() + 1000 * (budget.seconds ?? Infinity);
    const simulations =
      (budget.simulations ?? Infinity) - (await this.think(state, budget, mayGoOn));
    if (this.tree.proof[ROOT] === UNPROVEN) return;
    await this.#endgame.proveOtherMoves(this.root, { simulations, deadline, mayGoOn });
  }

  findExactDistances() {
    return this.#endgame.findExactDistances(this.root);
  }

  bestMove() {
    return this.tree.move[this.tree.rankedChildren(ROOT)[0]];
  }

  /**
   * Move the root to a state, and keep its subtree if it is at most two moves further on.
   * @param {State} state
   */
  #moveRoot(state) {
    const plies = state.ply - this.root.ply;
    const isNear = this.#hasRoot && plies >= 0 && plies <= 2;
    const top = isNear ? this.#find(ROOT, this.root, state) : NO_NODE;
    if (top === NO_NODE) this.tree.clear();
    else if (top !== ROOT) this.tree.keepSubtree(top);
    this.root.copyFrom(state).callsDeadDraws = true;
    this.#hasRoot = true;
  }

  /** @param {number} node @param {State} state @param {State} target @returns {number} */
  #find(node, state, target) {
    if (state.ply === target.ply) return digitsOf(state) === digitsOf(target) ? node : NO_NODE;
    const { move } = this.tree;
    const child = this.tree.children(node).find((c) => target.markAt(move[c]) === 1 + state.side);
    return child === undefined ? NO_NODE : this.#find(child, state.after(move[child]), target);
  }

  /** Run one batch of at most `most` descents. @param {number} most */
  async #simulate(most) {
    const { tree } = this;
    const waiting = this.#gather(batchSize(tree.visits[ROOT]), Math.min(most, MOST_DESCENTS));
    if (waiting === 0) return;
    this.#hasRoot = false; // until the batch is in: a failure would leave the tree half done
    const { logits, wdl } = await this.#net(this.#batch.subarray(0, waiting * CODE_LENGTH));
    for (let row = 0; row < waiting; row++) {
      const leaf = this.#leafNodes[row];
      tree.addPending(leaf, -1);
      tree.expand(leaf, this.#leaves[row], logits.subarray(MOVES * row), wdl.subarray(3 * row));
    }
    this.#hasRoot = true;
  }

  /**
   * Descend to leaves, and return how many of them wait for the net.
   * @param {number} wanted @param {number} descents
   */
  #gather(wanted, descents) {
    const { tree } = this;
    let waiting = 0;
    for (let i = 0; i < descents && waiting < wanted && tree.proof[ROOT] === UNPROVEN; i++) {
      const state = this.#leaves[waiting].copyFrom(this.root);
      let node = ROOT;
      while (tree.childCount[node] > 0 && tree.proof[node] === UNPROVEN) {
        node = this.#select(node);
        if (node === NO_NODE) return waiting;
        state.play(tree.move[node]);
      }
      if (node !== ROOT && tree.proof[node] === UNPROVEN) tree.proveOnSight(node, state);
      if (tree.proof[node] === UNPROVEN) {
        tree.addPending(node, 1);
        encode(state, this.#batch, waiting * CODE_LENGTH);
        this.#leafNodes[waiting++] = node;
      } else {
        tree.backUp(node, tree.value[node], tree.draw[node]);
      }
    }
    return waiting;
  }

  /**
   * Return the child that PUCT selects, counting each pending visit as a loss. Return NO_NODE if
   * every choice waits for the net.
   * @param {number} node
   */
  #select(node) {
    const { visits, pending, value, prior, proof, firstChild, childCount } = this.tree;
    const total = visits[node] + pending[node];
    const settings = this.#settings;
    const root = Math.sqrt(total);
    let exploration = settings.exploration + settings.explorationGrowth * Math.sqrt(root);
    if (visits[node] > 1000)
      exploration += settings.deepExploration * Math.log1p(total / DEEP_VISITS);
    exploration *= root;
    const unvisitedValue = value[node] - settings.firstPlayReduction;
    let best = NO_NODE;
    let bestScore = -Infinity;
    const end = firstChild[node] + childCount[node];
    for (let child = firstChild[node]; child < end; child++) {
      if (proof[child] === WIN || (pending[child] > 0 && childCount[child] === 0)) continue;
      const tries = visits[child] + pending[child];
      let mean = visits[child] > 0 ? -value[child] : unvisitedValue;
      if (pending[child] > 0) mean -= ((1 + mean) * pending[child]) / tries;
      const score = mean + (exploration * prior[child]) / (1 + tries);
      if (score > bestScore) {
        best = child;
        bestScore = score;
      }
    }
    return best;
  }
}

/** @param {number} visits the root's visit count */
function batchSize(visits) {
  if (visits < BATCH_VISITS) return 1 + Math.floor(visits / VISITS_PER_LEAF);
  return visits >= MOST_LEAVES * VISITS_PER_LEAF ? MOST_LEAVES : MOST_LEAVES / 2;
}
