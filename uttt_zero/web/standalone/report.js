// The page's analysis, with the fields of `uttt-zero analyze format=json`.

import { DRAW, UNPROVEN } from "../engine/analysis.js";
import { NAMES } from "../game/notation.js";

/** @import { Analysis, Chances } from "../engine/analysis.js" */
/** @import * as Api from "./types.js" */

const PROVEN = /** @type {const} */ (["loss", "draw", "win", null]);

/** @param {Api.Position} position @param {Analysis} analysis @returns {Api.Analysis} */
export function reportOf({ digits, side, result, isDeadDraw }, analysis) {
  const { chances, lines, simulations } = analysis;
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
    ...verdict(analysis),
    best: lines[0]?.moves[0] ?? null,
    pv: lines[0]?.moves ?? [],
    moves: lines.map((line) => ({
      move: line.moves[0],
      name: NAMES[line.moves[0]],
      prior: rounded(line.prior),
      visits: line.visits,
      wdl: line.chances && wdlOf(line.chances),
      ...verdict(line),
    })),
    simulations,
  };
}

/**
 * Round a chance to six decimals, because runtimes differ in the last bit of a power.
 * @param {number} chance
 */
const rounded = (chance) => Math.round(chance * 1e6) / 1e6;

/** @param {Pick<Analysis, "proof" | "distance" | "isExact">} found */
function verdict({ proof, distance, isExact }) {
  const bound = proof === DRAW || proof === UNPROVEN ? null : distance;
  return { proven: PROVEN[1 + proof], distance: isExact ? bound : null, distance_bound: bound };
}
