// Read whatever is pasted into the page: one game with its variations, a position, or a link.

import { partsOf, playLater, readLink } from "./link.js";
import { readOne } from "./parsing.js";
import { Study } from "./study.js";
import { treeOf, withoutVariations } from "./variations.js";

/**
 * Read pasted text as a study. A damaged link or variation is read as far as it can be, and any
 * other fault throws an InputError.
 * @param {string} text
 * @param {import("./rules.js").Rules} rules
 * @param {import("./tokens.js").Notation} notation
 * @returns {import("./link.js").Salvage}
 */
export function readPasted(text, rules, notation = "auto") {
  const isLink = /^(?:https?:[^\s?]*)?\?[^\s"'`<>()]*$/i.test(text.trim());
  if (isLink && notation === "auto" && partsOf(text).length) return readLink(text.trim(), rules);
  const { trunk, variations } = withoutVariations(text);
  const { game, notes, later } = readOne(trunk, rules, notation);
  const { tree, faults } = treeOf(playLater(game, later), variations);
  const lost = faults.length > 1 ? `${faults.length} variations` : "a variation";
  const cut = faults.length ? [`${lost} could not be read to the end (${faults[0]})`] : [];
  const study = new Study(tree, game.moves);
  return { study, notes: [...notes, ...cut], fault: "", isPartial: faults.length > 0 };
}
