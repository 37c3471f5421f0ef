// The chances over a game: X's from the bottom, O's from the top, and a draw's between them.

import { expectedScore } from "../search/analysis.js";
import { html, svg } from "./dom.js";
import { MARK_SIGNS } from "./words.js";

/**
 * @param {HTMLElement} root
 * @param {(import("../search/analysis.js").Chances | undefined)[]} chances by position
 * @param {(string | undefined)[]} marks by move
 * @param {number} shown
 */
export function drawGraph(root, chances, marks, shown) {
  /** @param {number} index */
  const across = (index) => (100 * index) / Math.max(1, chances.length - 1);
  const known = chances.flatMap((at, index) => (at ? [{ x: across(index), at }] : []));
  /** @param {string} name @param {number} edge @param {(at: number[]) => number} depth */
  const area = (name, edge, depth) => {
    const curve = known.map(({ x, at }) => `${x},${100 * depth(at)}`);
    const points = [`${known[0].x},${edge}`, ...curve, `${known[known.length - 1].x},${edge}`];
    return svg("polygon", { class: name, points: points.join(" ") });
  };
  const plot = svg(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    ...(known.length ? [area("x", 100, ([x]) => 1 - x), area("o", 0, ([, , o]) => o)] : []),
    svg("path", { class: "middle", d: "M0 50H100" }),
    svg("path", { class: "cursor", d: `M${across(shown)} 0V100` }),
  );
  const flags = marks.flatMap((mark, move) => {
    const after = chances[move + 1];
    if (!mark || !after) return [];
    const flag = html("b", { "data-mark": mark }, MARK_SIGNS[mark]);
    flag.style.left = `${across(move + 1)}%`;
    flag.style.bottom = `${10 + 80 * expectedScore(after, 0)}%`;
    return [flag];
  });
  const keys = [html("span", { class: "o" }, "O wins"), html("span", { class: "x" }, "X wins")];
  root.replaceChildren(plot, ...keys, ...flags);
}

/** The position under a click. @param {HTMLElement} root @param {MouseEvent} event @param {number} moves */
export function positionAt(root, event, moves) {
  const { left, width } = root.getBoundingClientRect();
  return Math.round(((event.clientX - left) / width) * moves);
}
