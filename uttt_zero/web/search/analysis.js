// What a search makes of a position, and of a move that was played.

import { X } from "../game/rules.js";
import { calibrated } from "./calibration.js";
import { emptyCellsLeft } from "./endgame.js";
import { DRAW, ROOT, UNPROVEN } from "./tree.js";

/** @import { State } from "../game/rules.js" */
/** @import { Tree } from "./tree.js" */
/** @typedef {[number, number, number]} Chances that X wins, of a draw, and that O wins */
/**
 * @typedef {object} Line
 * @property {number[]} moves
 * @property {number} prior
 * @property {number} visits
 * @property {Chances | null} chances null if it was never looked at, or is unproven in a solved position
 * @property {number} proof for the side that makes the first move
 * @property {number} distance plies to a proven win or loss, the first move included
 */
/** @typedef {{chances: Chances, proof: number, lines: Line[], simulations: number}} Analysis */
/** @typedef {{name: string, cost: number}} Mark */

/**
 * @param {import("./search.js").Search} search
 * @param {import("./calibration.js").Calibration} calibration
 * @returns {Analysis}
 */
export function analysisOf({ tree, root }, calibration) {
  const emptyCells = emptyCellsLeft(root);
  const chancesAt = (/** @type {number} */ node, /** @type {number} */ side) => {
    const chances = chancesOf(tree.value[node], tree.draw[node], side);
    if (tree.proof[node] !== UNPROVEN) return chances;
    return calibrated(
      calibration,
      chances,
      emptyCells,
      tree.visits[node],
      root.side === X ? 1 : -1,
    );
  };
  // A proof ends the search, and leaves the other moves' means too shallow to stand beside it.
  const hasScore = (/** @type {number} */ child) =>
    tree.proof[ROOT] === UNPROVEN ? isKnown(tree, child) : tree.proof[child] !== UNPROVEN;
  const ranked = tree.rankedChildren(ROOT);
  const priors = tree.netPriors(ranked);
  const lines = ranked.map((child, rank) => ({
    moves: hasScore(child) ? mainLine(tree, child) : [tree.move[child]],
    prior: priors[rank],
    visits: tree.visits[child],
    chances: hasScore(child) ? chancesAt(child, 1 - root.side) : null,
    proof: tree.proof[child] === UNPROVEN ? UNPROVEN : 0 - tree.proof[child],
    distance: tree.distance[child] + 1,
  }));
  // The root's own mean counts the bad moves that were tried, so the best move speaks for it.
  const chances = lines[0].chances ?? chancesAt(ROOT, root.side);
  return { chances, proof: tree.proof[ROOT], lines, simulations: tree.visits[ROOT] - 1 };
}

/**
 * Return the analysis of a finished game or a dead draw.
 * @param {State} state @returns {Analysis}
 */
export function finalAnalysis(state) {
  const proof = state.isDead() ? DRAW : state.outcome();
  const chances = chancesOf(proof, Number(proof === DRAW), state.side);
  return { chances, proof, lines: [], simulations: 0 };
}

/**
 * Return a side's expected score, in which a win counts 1 and a draw a half.
 * @param {Chances} chances @param {number} side
 */
export function expectedScore([x, draw, o], side) {
  return (side === X ? x : o) + draw / 2;
}

/**
 * Return the mark that a move earns by the expected score that it gives away, if any.
 * @param {number} move @param {number} side
 * @param {Analysis} before @param {Analysis} after
 * @param {Mark[]} marks the worst first
 */
export function judge(move, side, before, after, marks) {
  // If the best move was played, a drop only shows that the search has now seen further.
  if (before.lines[0]?.moves[0] === move) return undefined;
  const cost = expectedScore(before.chances, side) - expectedScore(after.chances, side);
  return marks.find((mark) => cost >= mark.cost);
}

/** @param {number} value @param {number} draw @param {number} side @returns {Chances} */
function chancesOf(value, draw, side) {
  const lead = side === X ? value : -value;
  return [Math.max(0, (1 - draw + lead) / 2), draw, Math.max(0, (1 - draw - lead) / 2)];
}

/** @param {Tree} tree @param {number} node */
function isKnown(tree, node) {
  return tree.visits[node] > 0 || tree.proof[node] !== UNPROVEN;
}

/** @param {Tree} tree @param {number} node @returns {number[]} */
function mainLine(tree, node) {
  const [child] = tree.rankedChildren(node);
  // The solver's proofs are not in the tree, whose own moves there may be wrong.
  const isShown = tree.proof[node] === UNPROVEN || tree.proof[node] === -tree.proof[child];
  const goesOn = child !== undefined && isShown && isKnown(tree, child);
  return [tree.move[node], ...(goesOn ? mainLine(tree, child) : [])];
}
