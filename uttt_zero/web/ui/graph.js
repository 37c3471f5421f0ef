// The chances over a game: X's from the bottom, O's from the top, and a draw's between them.

import { expectedScore } from "../engine/analysis.js";
import { html, svg } from "./dom.js";
import { MARK_SIGNS } from "./words.js";

/** @import { Chances } from "../engine/analysis.js" */

/**
 * @param {HTMLElement} root
 * @param {(Chances | undefined)[]} chances by position
 * @param {import("../game/review.js").NumberedSlip[]} slips the worst first
 * @param {number} shown
 */
export function drawGraph(root, chances, slips, shown) {
  /** @param {number} index */
  const across = (index) => (100 * index) / Math.max(1, chances.length - 1);
  const areas = stretchesOf(chances).flatMap((stretch) => {
    const [left, right] = [stretch[0], stretch[stretch.length - 1]].map((end) => across(end.index));
    /** @param {string} name @param {number} edge @param {(at: Chances) => number} depth */
    const area = (name, edge, depth) => {
      const curve = stretch.map(({ index, at }) => `${across(index)},${100 * depth(at)}`);
      const points = [`${left},${edge}`, ...curve, `${right},${edge}`].join(" ");
      return svg("polygon", { class: name, points });
    };
    return [area("draw", 0, () => 1), area("x", 100, ([x]) => 1 - x), area("o", 0, ([, , o]) => o)];
  });
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ...areas,
    svg("path", { class: "middle", d: "M0 50H100" }),
    svg("path", { class: "cursor", d: `M${across(shown)} 0V100` }),
  );
  const flags = slips.flatMap(({ mark, number }) => {
    const after = chances[number];
    if (!after) return [];
    const flag = html("b", { "data-mark": mark }, MARK_SIGNS[mark]);
    flag.style.left = `clamp(9px, ${across(number)}%, 100% - 9px)`;
    flag.style.bottom = `${10 + 80 * expectedScore(after, 0)}%`;
    return [flag];
  });
  const keys = [html("span", { class: "o" }, "O wins"), html("span", { class: "x" }, "X wins")];
  root.replaceChildren(plot, ...keys, ...flags.reverse());
}

/**
 * Return the index of the position under a click.
 * @param {HTMLElement} root @param {MouseEvent} event @param {number} moves
 */
export function positionAt(root, event, moves) {
  const { left, width } = root.getBoundingClientRect();
  return Math.max(0, Math.round(((event.clientX - left) / width) * moves));
}

/**
 * Return the runs of consecutive positions that have been analysed.
 * @param {(Chances | undefined)[]} chances
 */
function stretchesOf(chances) {
  /** @type {{index: number, at: Chances}[][]} */
  const stretches = [];
  chances.forEach((at, index) => {
    if (!at) return;
    if (!chances[index - 1]) stretches.push([]);
    stretches[stretches.length - 1].push({ index, at });
  });
  return stretches;
}
