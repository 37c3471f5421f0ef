// What a search makes of a position.

import { DRAWN, X, X_WON } from "../game/rules.js";
import { calibrated } from "./calibration.js";

/** @import { Fields } from "../game/core.js" */
/** @import { State } from "../game/rules.js" */
/** @typedef {[number, number, number]} Chances that X wins, of a draw, and that O wins */
/**
 * @typedef {object} Line
 * @property {number[]} moves
 * @property {number} prior
 * @property {number} visits
 * @property {Chances | null} chances null if it was never looked at, or is unproven in a solved position
 * @property {number} proof for the side that makes the first move
 * @property {number} distance the most plies to a proven win or loss, the first move included
 * @property {boolean} isExact whether that distance is more than a bound
 */
/**
 * @typedef {{chances: Chances, proof: number, distance: number, isExact: boolean, lines: Line[],
 *   simulations: number}} Analysis
 */
/** @typedef {{name: string, cost: number}} Mark */

export const [LOSS, DRAW, WIN, UNPROVEN] = [-1, 0, 1, 2];

/**
 * @param {import("./search.js").Search} search
 * @param {import("./calibration.js").Calibration} calibration
 * @param {boolean} isThorough whether to search for exact distances, and the end of the best line
 * @returns {Analysis}
 */
export function analysisOf({ core, control, root: state }, calibration, isThorough = false) {
  const [root, emptyCells] = [core.view("nodes"), state.emptyCellsLeft()];
  const chancesAt = (/** @type {Fields} */ node, /** @type {number} */ side) => {
    const chances = chancesOf(node.value[0], node.draw[0], side);
    if (node.proof[0] !== UNPROVEN) return chances;
    return calibrated(calibration, chances, emptyCells, node.visits[0], state.side === X ? 1 : -1);
  };
  core.run[isThorough ? "findExactDistances" : "rank"]();
  const ranking = [...control.ranking.subarray(0, root.children[0])];
  const nodes = ranking.map((index) => core.view("nodes", index));
  // The tree's priors are softened, and this gives back the net's own.
  const priors = nodes.map((node) => node.prior[0] ** control.policyTemperature[0]);
  const total = priors.reduce((sum, prior) => sum + prior);
  const lines = nodes.map((node, rank) => {
    const [[proof], [visits]] = [node.proof, node.visits];
    // A proof ends the search, and leaves the other moves' means too shallow to stand beside it.
    const hasScore = proof !== UNPROVEN || (visits > 0 && root.proof[0] === UNPROVEN);
    const length = core.run[isThorough && rank === 0 ? "finishLine" : "followLine"](ranking[rank]);
    return {
      moves: [...control.line.subarray(0, hasScore ? length : 1)],
      prior: priors[rank] / total,
      visits,
      chances: hasScore ? chancesAt(node, 1 - state.side) : null,
      proof: proof === UNPROVEN ? UNPROVEN : 0 - proof,
      distance: node.distance[0] + 1,
      isExact: control.isExact[ranking[rank]] === 1,
    };
  });
  // The root's own mean counts the bad moves that were tried, so the best move speaks for it.
  const chances = lines[0].chances ?? chancesAt(root, state.side);
  const [[proof], [distance], isExact] = [root.proof, root.distance, control.isExact[0] === 1];
  return { chances, proof, distance, isExact, lines, simulations: root.visits[0] - 1 };
}

/**
 * Return the analysis of a finished game or a dead draw.
 * @param {State} state @returns {Analysis}
 */
export function finalAnalysis(state) {
  const isDrawn = state.isDead() || state.result === DRAWN;
  const proof = isDrawn ? DRAW : state.result === X_WON + state.side ? WIN : LOSS;
  const chances = chancesOf(proof, Number(isDrawn), state.side);
  return { chances, proof, distance: 0, isExact: true, lines: [], simulations: 0 };
}

/**
 * Return a side's expected score, in which a win counts 1 and a draw a half.
 * @param {Chances} chances @param {number} side
 */
export function expectedScore([x, draw, o], side) {
  return (side === X ? x : o) + draw / 2;
}

/** @param {number} value @param {number} draw @param {number} side @returns {Chances} */
function chancesOf(value, draw, side) {
  const lead = side === X ? value : -value;
  return [Math.max(0, (1 - draw + lead) / 2), draw, Math.max(0, (1 - draw - lead) / 2)];
}
