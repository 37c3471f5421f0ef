// The page's analysis, with the fields of `uttt-zero analyze format=json`.

import { NAMES } from "../game/notation.js";
import { DRAW, UNPROVEN } from "../search/tree.js";

/** @import { Analysis, Chances } from "../search/analysis.js" */
/** @import * as Api from "./types.js" */

const PROVEN = /** @type {const} */ (["loss", "draw", "win", null]);

/**
 * @param {Api.Position} position @param {Analysis} analysis
 * @param {{moves: Set<number>, root: number | null}} [exact] which distances are more than bounds
 * @returns {Api.Analysis}
 */
export function reportOf({ digits, side, result, isDeadDraw }, analysis, exact) {
  const { chances, proof, lines, simulations } = analysis;
  /** @param {Chances} chances @returns {Api.Wdl} */
  const wdlOf = ([x, draw, o]) => {
    const [win, loss] = side === "X" ? [x, o] : [o, x];
    return [rounded(win), rounded(draw), rounded(loss)];
  };
  return {
    position: digits,
    side,
    result: isDeadDraw ? "draw" : result,
    wdl: wdlOf(chances),
    ...verdict(proof, exact?.root ?? lines[0]?.distance ?? 0, Boolean(result || exact?.root)),
    best: lines[0]?.moves[0] ?? null,
    pv: lines[0]?.moves ?? [],
    moves: lines.map((line) => ({
      move: line.moves[0],
      name: NAMES[line.moves[0]],
      prior: rounded(line.prior),
      visits: line.visits,
      wdl: line.chances && wdlOf(line.chances),
      ...verdict(line.proof, line.distance, Boolean(exact?.moves.has(line.moves[0]))),
    })),
    simulations,
  };
}

/**
 * Round a chance to six decimals, because runtimes differ in the last bit of a power.
 * @param {number} chance
 */
const rounded = (chance) => Math.round(chance * 1e6) / 1e6;

/** @param {number} proof @param {number} plies @param {boolean} isExact */
function verdict(proof, plies, isExact) {
  const bound = proof === DRAW || proof === UNPROVEN ? null : plies;
  return { proven: PROVEN[1 + proof], distance: isExact ? bound : null, distance_bound: bound };
}
