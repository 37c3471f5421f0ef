// What an analysis reports in place of a search's own chances, as in Python's `model/forecast.py`.

/** @typedef {[number, number, number]} Wdl */
/**
 * @typedef {object} Calibration
 * @property {{simulations: number, weights: number[][]} | null} forecast
 * @property {{slope: number, shift: number}} drawCalibration for a net with no forecast
 */

const FLOOR = 0.002;

/**
 * @param {Calibration} calibration
 * @param {Wdl} wdl @param {number} emptyCells @param {number} visits
 * @param {number} turn 1 if `wdl` is the mover's, and -1 if it is the other side's
 * @returns {Wdl}
 */
export function calibrated(
  { forecast, drawCalibration },
  [win, draw, loss],
  emptyCells,
  visits,
  turn,
) {
  if (!forecast) {
    if (win + loss <= 0) return [0, 1, 0];
    const { slope, shift } = drawCalibration;
    const scale = (win + loss) ** (slope - 1);
    return normalised([win * scale, Math.exp(shift) * draw ** slope, loss * scale]);
  }
  const { simulations, weights } = forecast;
  const depth = Math.log(Math.min(Math.max(visits, 1), simulations)) / Math.log(simulations);
  /** @param {Wdl} chances @param {number} itsTurn */
  const logit = (chances, itsTurn) => {
    const logs = chances.map((chance) => Math.log(chance + FLOOR));
    const terms = [...logs, 1, chances[0], chances[2], itsTurn];
    const context = (/** @type {number} */ row) =>
      (emptyCells / 81) ** (row % 3) * [1, depth, Math.sign(depth)][Math.floor(row / 3)];
    return sum(weights.map((row, i) => context(i) * sum(row.map((one, j) => one * terms[j]))));
  };
  const [won, lost] = [logit([win, draw, loss], turn), logit([loss, draw, win], -turn)];
  const top = Math.max(won, 0, lost);
  return normalised([Math.exp(won - top), Math.exp(-top), Math.exp(lost - top)]);
}

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {Wdl} odds @returns {Wdl} */
function normalised([win, draw, loss]) {
  const total = win + draw + loss;
  return [win / total, draw / total, loss / total];
}
