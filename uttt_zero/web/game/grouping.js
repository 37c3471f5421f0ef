// Put the lines of a record together, as far as their layout shows which those are.

import { countMoves } from "./move-lists.js";
import { piece } from "./records.js";
import { numberIn } from "./tokens.js";

/** @import { Piece } from "./records.js" */

/**
 * Yield blocks of pieces. Each is one record, or lines of moves that may be one game or several.
 * @param {Iterable<Piece>} pieces
 */
export function* blocksOf(pieces) {
  /** @type {Piece[]} */
  let block = [];
  let above = piece("caption", 0); // the captions that wait for the next record
  for (const next of pieces) {
    const [first, last] = [block[0], block.at(-1)];
    if (next.kind === "caption") {
      add(first && (first.kind === "picture" || "result" in next.tags) ? first : above, next);
      continue;
    }
    if (last && continues(block, next)) {
      for (const later of [...block.splice(1), next]) add(first, later);
      continue;
    }
    if (next.kind === "moves") dropLabel(next);
    if (last && mayContinue(last, next)) {
      block.push(next);
      continue;
    }
    if (next.kind === "picture" && last && announces(last, next)) block.pop();
    if (block.length) yield block;
    block = next.kind === "heading" ? [] : [next];
    if (block.length) {
      Object.assign(next, { tags: { ...above.tags, ...next.tags }, captions: above.captions });
      above = piece("caption", 0);
    }
  }
  if (block.length) yield block;
}

/** @param {Piece[]} pieces */
export function joined(pieces) {
  const whole = piece(pieces[0].kind, pieces[0].line);
  for (const part of pieces) add(whole, part);
  return whole;
}

/** @param {Piece} record */
export const numbersOf = ({ tokens }) =>
  tokens.filter(({ kind }) => kind === "number").map(numberIn);

/** @param {Piece} whole @param {Piece} part */
function add(whole, part) {
  whole.tokens.push(...part.tokens);
  Object.assign(whole.tags, part.tags);
  whole.rows.push(...part.rows);
  for (const caption of part.captions) whole.captions.push(caption);
  whole.notes.push(...part.notes);
}

/**
 * Return whether a record ends in a result, or has more tokens than any game. Joining more to such
 * a long one would take ever longer.
 * @param {Piece} record
 */
const hasEnded = ({ tokens }) => tokens.length > 1000 || tokens.at(-1)?.kind === "result";

/** @param {Piece[]} block @param {Piece} next */
function continues(block, next) {
  const [first, { kind, tokens, tags }] = [block[0], next];
  if (kind === "picture") return first.kind === "picture" && first.rows.length < 9;
  if (kind === "tags") {
    const isNew =
      first.tokens.length || Object.keys(tags).some((key) => Object.hasOwn(first.tags, key));
    return first.kind === "tags" && !isNew;
  }
  if (!["moves", "row"].includes(kind) || !["moves", "row", "tags"].includes(first.kind))
    return false;
  if (tokens.every((token) => token.kind === "result"))
    return block.length === 1 && !hasEnded(first);
  if (hasEnded(block[block.length - 1]) || ("game" in tags && tags.game !== first.tags.game))
    return false;
  const [before, now] = [numbersOf(first), numbersOf(next)];
  if (!before.length || !now.length)
    return first.kind === "tags" || (first.kind === "row" && kind === "row");
  const isReply =
    tokens[0].text.endsWith("..") || tokens.slice(0, 2).some(({ text }) => text === "o");
  return now[0] > before[0] || (now[0] === before[0] && isReply);
}

/** @param {Piece} last @param {Piece} next */
function mayContinue(last, next) {
  const isFirstMove = next.tokens[0]?.kind === "number" && numbersOf(next)[0] < 2;
  return last.kind === "moves" && next.kind === "moves" && !hasEnded(last) && !isFirstMove;
}

/**
 * Drop a lone number before more than two moves, because it is the game's number in a list.
 * @param {Piece} next
 */
function dropLabel(next) {
  const numbers = numbersOf(next);
  const isLabelled = next.tokens[0].kind === "number" && numbers.length === 1;
  if (isLabelled && countMoves(next.tokens) > 2 && numbers[0] <= next.line) {
    next.kind = "whole";
    next.tokens.shift();
  }
}

/**
 * Return whether a line only announces a picture's last move, as the terminal's "X plays e5" does.
 * @param {Piece} last @param {Piece} picture
 */
function announces(last, picture) {
  const isOneMove = last.tokens.map(({ kind }) => kind).join() === "side,move";
  return last.kind === "moves" && isOneMove && picture.line - last.line <= 2;
}
