// A link's query names the position on show as uttt.ai's do, so the command line reads it too.
// `then` holds the moves that follow it.

import { digitsOf, InputError, SIDES } from "./notation.js";
import { parsePosition } from "./parsing.js";

/** @import { Game } from "./parsing.js" */
/** @import { Rules } from "./rules.js" */
/** @typedef {{game: Game, shown: number}} Place a game, and how many of its moves are on show */

/** @param {Place} place */
export function queryOf({ game, shown }) {
  const words = game.moves.map((move, i) => SIDES[game.states[i].side].toLowerCase() + move);
  const query = new URLSearchParams(
    game.states[0].ply === 0
      ? { actions: words.slice(0, shown).join("") || "start" }
      : { state: digitsOf(game.states[shown]) },
  );
  if (shown < words.length) query.set("then", words.slice(shown).join(""));
  return `?${query}`;
}

/**
 * Text in any notation, a link, or a saved game with its `#` comments.
 * @param {string} text
 * @param {Rules} rules
 * @param {import("./parsing.js").Notation} notation
 * @returns {Place}
 */
export function readPlace(text, rules, notation = "auto") {
  const stated = text.match(/^\s*#\s*uttt-zero games\b.*\brules=(\w+)/im)?.[1].toLowerCase();
  if (stated && stated !== rules) {
    throw new InputError(`this game has the ${stated} rules, and this page the ${rules} rules`);
  }
  // After the semicolon of side;boards;cells, a # is a drawn board.
  const content = text.replace(/(?<!\b[xo]\s*;\s*)(^|\s)#.*/gi, "$1");
  const game = parsePosition(content, rules, notation);
  const later = content.match(/[?&]then=([^&#"'`\s]*)/)?.[1] ?? "";
  return { game: game.playText(later.toLowerCase()), shown: game.moves.length };
}
