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
 * @returns {Wdl}
 */
export function calibrated({ forecast, drawCalibration }, [win, draw, loss], emptyCells, visits) {
  if (!forecast) {
    if (win + loss <= 0) return [0, 1, 0];
    const { slope, shift } = drawCalibration;
    const scale = (win + loss) ** (slope - 1);
    return normalised([win * scale, Math.exp(shift) * draw ** slope, loss * scale]);
  }
  const { simulations, weights } = forecast;
  const depth = Math.log(Math.min(Math.max(visits, 1), simulations)) / Math.log(simulations);
  /** @param {Wdl} chances */
  const logit = (chances) => {
    const terms = [...chances.map((chance) => Math.log(chance + FLOOR)), 1];
    const context = (/** @type {number} */ row) =>
      (emptyCells / 81) ** (row % 3) * (row < 3 ? 1 : depth);
    return sum(weights.map((row, i) => context(i) * sum(row.map((one, j) => one * terms[j]))));
  };
  const [won, lost] = [logit([win, draw, loss]), logit([loss, draw, win])];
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
