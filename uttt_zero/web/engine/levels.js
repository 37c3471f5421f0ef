// The levels of play. The site's manifest has them from the Python package's `levels.yaml`.

/** @import { State } from "../game/rules.js" */
/** @import { Budget, Net, Search } from "./search.js" */
/**
 * @typedef {{name: string} & (
 *   {kind: "random"} | {kind: "policy", temperature: number} | {kind: "search", budget: Budget}
 * )} Level
 */

/** @param {State} state */
export function randomMove(state) {
  const legal = state.legalMoves();
  return legal[Math.floor(Math.random() * legal.length)];
}

/**
 * @param {Level} level
 * @param {State} state
 * @param {{net: Net, search: Search}} engine
 * @param {() => Promise<boolean>} [mayGoOn]
 */
export async function chooseMove(level, state, { net, search }, mayGoOn) {
  const legal = state.legalMoves();
  if (level.kind === "random" || legal.length === 1) return randomMove(state);
  if (level.kind === "search") return search.think(state, level.budget, mayGoOn);
  const { logits } = await net(state.encode());
  // With Gumbel noise the top score is drawn in proportion to prior^(1 / temperature).
  const gumbel = () => -Math.log(-Math.log(Math.random() || Number.MIN_VALUE));
  const scores = legal.map((move) => logits[move] + level.temperature * gumbel());
  return legal[scores.indexOf(Math.max(...scores))];
}
