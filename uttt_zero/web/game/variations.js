// A tree as text, with its variations in brackets as in PGN: 1. e5 2. d6 (2. f6 3. h8) 3. a7
// The command line reads its main line.

import { isEmptyBoard } from "./game.js";
import { GameTree, MOST_MOVES, TOO_LARGE } from "./game-tree.js";
import { MoveError, playMoves } from "./move-lists.js";
import { attempt, digitsOf, InputError, NAMES } from "./notation.js";
import { RULE_SETS } from "./rules.js";
import { refuseWrongTurn } from "./setup.js";
import { normalised, tokensOf } from "./tokens.js";

/** @import { Game } from "./game.js" */
/** @import { Branch } from "./game-tree.js" */
/** @import { State } from "./rules.js" */
/** @typedef {{text: string, replaces: string}} Variation `replaces` is the name of a move */
/** @typedef {{sign: string, comment: string}} Remark */

const COMMENT = /\{[^{}]*\}/g;
const SIGNS =
  /\{[^{}]*\}|(?<opening>\(\s*\d+\.+(?=[\sa-z]))|[()]|(?<name>(?<![a-z])[a-i][1-9]\b)/gi;

/**
 * Return whether a position must be written as a link. Typed digits with the wrong turn are refused
 * as a typo, but a link's are accepted.
 * @param {State} state
 */
const needsLink = (state) => attempt(() => refuseWrongTurn(state)) instanceof InputError;

/** @param {State} state */
export const positionText = (state) => `${needsLink(state) ? "?state=" : ""}${digitsOf(state)}`;

/** @param {GameTree} tree @param {Map<number, Remark>} remarks by main-line move number */
export function treeText(tree, remarks = new Map()) {
  const { state, children } = tree.written;
  const parts = [
    state.rules && `[Rules "${RULE_SETS[state.rules]}"]`,
    !isEmptyBoard(state) && `[Position "${digitsOf(state)}"]`,
    needsLink(state) && `[Link "${positionText(state)}"]`,
    movesText(children, 1, remarks),
  ];
  return parts.filter(Boolean).join("\n");
}

/**
 * @param {Branch[]} branches @param {number} number @param {Map<number, Remark>} [remarks]
 * @returns {string}
 */
function movesText([main, ...others], number, remarks) {
  if (!main) return "";
  const variations = others.map((other) => `(${movesText([other], number)})`);
  const remark = remarks?.get(number);
  const move = `${number}. ${NAMES[main.move]}${remark ? `${remark.sign} {${remark.comment}}` : ""}`;
  const rest = movesText(main.children, number + 1, remarks);
  return [[move, ...variations].join(" "), rest].join(remark ? "\n" : " ").trimEnd();
}

/** Split a text into its main line and its outermost variations. @param {string} text */
export function withoutVariations(text) {
  /** @type {Variation[]} */
  const variations = [];
  let [trunk, from, opened, depth, replaces] = ["", 0, 0, 0, ""];
  for (const { 0: sign, index, groups = {} } of text.matchAll(SIGNS)) {
    if (depth === 0) {
      replaces = groups.name ?? replaces;
      if (groups.opening && index > 0) [opened, depth] = [index, 1];
    } else if (sign[0] === "(") depth++;
    else if (sign === ")" && --depth === 0) {
      variations.push({ text: text.slice(opened + 1, index), replaces });
      // Its line ends stay, so that errors name the right line.
      trunk += `${text.slice(from, opened)} ${text.slice(opened, index).replace(/[^\n]/g, "")}`;
      from = index + 1;
    }
  }
  return { trunk: trunk + text.slice(from), variations };
}

/**
 * Return the tree, with each variation as far as it can be played, and why any stopped.
 * @param {Game} main @param {Variation[]} variations
 */
export function treeOf(main, variations) {
  let tree = GameTree.of(main);
  /** @type {string[]} */
  const faults = [];
  const waiting = variations.map((variation) => ({ parent: main, ...variation }));
  for (const { parent, text, replaces } of waiting) {
    if (waiting.length > MOST_MOVES) throw new InputError(TOO_LARGE);
    const inner = withoutVariations(text);
    const read = attempt(() => lineOf(inner.trunk, parent, replaces));
    if (read instanceof InputError) faults.push(read.message);
    const line = read instanceof MoveError ? read.before : read;
    if (line instanceof InputError) continue;
    tree = tree.with(line.moves);
    for (const variation of inner.variations) waiting.push({ parent: line, ...variation });
  }
  return { tree, faults };
}

/** @param {string} text @param {Game} parent @param {string} replaces */
function lineOf(text, parent, replaces) {
  // No cell is played twice, so its name tells the place in any way of numbering.
  const place = parent.moves.indexOf(NAMES.indexOf(replaces.toLowerCase()));
  if (place < 0) throw new InputError("it follows no move from a1 to i9");
  const tokens = tokensOf(normalised(text).replace(COMMENT, " "), "auto");
  const moves = tokens.filter(({ kind }) => kind !== "number");
  return playMoves(moves, parent.upTo(place), "auto").game;
}
