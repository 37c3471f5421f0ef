// Records whose parts have names: JSON objects, and the rows of a table under its header.

import { findDiagrams } from "./diagrams.js";
import { normalised } from "./tokens.js";

/**
 * @typedef {Record<string, any>} Fields
 * @typedef {{text: string, tags: Record<string, string>, isOneMove?: boolean}} Entry
 * @typedef {{separator: string, names: string[]}} Table
 */

export const POSITION_KEYS = ["position", "fen", "utn", "state", "start"];
export const GAME_KEYS = ["moves", "actions", "history"];
// The columns of one move, by preference.
// biome-ignore format: a table
const MOVE_KEYS = [
  ["board", "cell"], ["row", "col"], ["row", "column"],
  ["cell"], ["square"], ["x", "o"], ["position"], ["move"], ["action"],
];
const NUMBER_KEYS = ["ply", "#", "n", "no", "number", "turn", "move"];
const SIDE_KEYS = ["side", "player", "mark", "turn"];
const DEEPEST = 8;
const MOST_ITEMS_OF_A_GAME = 1000;

/**
 * Return the table that a line is the header of, or null.
 * @param {string} line @returns {Table | null}
 */
export function tableUnder(line) {
  const separator = [..."\t|;,"].find((mark) => line.includes(mark));
  if (!separator || line.startsWith("# ") || /\b[a-i][1-9]\b/.test(line)) return null;
  const names = cellsOf(line, separator).map((name) => name.replace(/\.+$/, ""));
  const keys = [...[...POSITION_KEYS, ...GAME_KEYS].map((key) => [key]), ...MOVE_KEYS];
  const isHeader =
    keys.some((columns) => columns.every((key) => names.includes(key))) &&
    names.some((name) => !/^[xo]?$/.test(name)) &&
    names.every((name) => /^[a-z#_ ./()%-]*\d?$/.test(name));
  return isHeader ? { separator, names } : null;
}

/** @param {Table} table @param {string} line @returns {Fields | null} */
export function rowOf({ separator, names }, line) {
  const [cells, last] = [cellsOf(line, separator), names.length - 1];
  if (cells.length < 2) return null;
  const values = [...cells.slice(0, last), cells.slice(last).join(" ")];
  return Object.fromEntries(values.map((value, i) => [names[i], value]));
}

/** @param {Fields} fields @returns {Entry | null} */
export function entryOf(fields) {
  const named = ["rules", "result", "game"].filter((key) => fields[key]);
  const tags = Object.fromEntries(named.map((key) => [key, textOf(fields[key])]));
  const [position, moves] = [POSITION_KEYS, GAME_KEYS].map((keys) =>
    keys.map((key) => fields[key]).find((v) => v && (typeof v === "string" || Array.isArray(v))),
  );
  const [diagram] = findDiagrams(textOf(position ?? ""));
  if (diagram) {
    // Beside a position, actions and lists of objects are its choices, and not a game.
    const played = fields.moves;
    const isGame = typeof played === "string" || (Array.isArray(played) && !hasObjects(played));
    if (isGame && played.length)
      return { text: textOf(played), tags: { ...tags, position: diagram } };
    return { text: textOf(position), tags };
  }
  const has = (/** @type {string[]} */ keys) => keys.some((key) => key in fields);
  const namesACell = textOf(position).length <= 5 && has([...SIDE_KEYS, "ply", "move"]);
  if (moves || (position && !namesACell)) return { text: textOf(moves ?? position), tags };
  const move = has(GAME_KEYS) ? "" : moveText(fields);
  return move ? { text: move, tags, isOneMove: true } : null;
}

/** Parse a JSON object or array, or return null if the text is not one. @param {string} text */
export function loadJson(text) {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : null;
  } catch {
    return null;
  }
}

/**
 * Return the entries in a JSON value, with null for each object that holds no game.
 * @param {any} value @returns {(Entry | null)[]}
 */
export function jsonEntries(value, depth = 0) {
  if (depth > DEEPEST) return [null];
  if (isObject(value)) {
    const entry = entryOf(value);
    if (entry) return [entry];
    const isList = (/** @type {string} */ key) =>
      Array.isArray(value[key]) && /^(games|positions)$/.test(key);
    const found = Object.keys(value)
      .filter((key) => isObject(value[key]) || hasObjects(value[key]) || isList(key))
      .map((key) => jsonEntries(value[key], depth + 1))
      .filter((some) => some.some(Boolean));
    return found.length ? found.flat() : [null];
  }
  if (Array.isArray(value) && (hasObjects(value) || holdsGames(value))) {
    return value.flatMap((item) => jsonEntries(item, depth + 1));
  }
  return [{ text: textOf(value), tags: {} }];
}

/** Return whether a list holds games, rather than the moves of one game. @param {any[]} items */
export const holdsGames = (items) =>
  items.length > MOST_ITEMS_OF_A_GAME ||
  items
    .map((item) => textOf(item))
    .some((text) => text.length > 40 || (text.match(/[a-z0-9/-]+/g)?.length ?? 0) > 2);

/** @param {any} value */
const isObject = (value) => value instanceof Object && !Array.isArray(value);
/** @param {any} value */
const hasObjects = (value) => Array.isArray(value) && value.some(isObject);

/** @param {Fields} fields */
function moveText(fields) {
  const columns = MOVE_KEYS.find((keys) => keys.every((key) => key in fields)) ?? [];
  const parts = columns.map((key) => textOf(fields[key], DEEPEST - 1));
  const isCompass = columns[0] === "board" && /^[a-z]+$/.test(parts.join(""));
  const move = parts.join(isCompass ? "/" : " ").trim();
  /** @param {string[]} keys @param {RegExp} shape */
  const other = (keys, shape) =>
    keys
      .filter((key) => !columns.includes(key))
      .map((key) => textOf(fields[key], DEEPEST))
      .find((text) => shape.test(text));
  const [number, side] = [other(NUMBER_KEYS, /^\d+$/), other(SIDE_KEYS, /^[xo]$/)];
  return move && [number && `${number}.`, side, move].filter(Boolean).join(" ");
}

/** @param {any} value @returns {string} */
function textOf(value, depth = 0) {
  if (typeof value === "string") return normalised(value).replace(/\s+/g, " ").trim();
  if (Array.isArray(value) && depth < DEEPEST) {
    return value.length ? value.map((item) => textOf(item, depth + 1)).join(", ") : "start";
  }
  if (isObject(value) && depth < DEEPEST) return moveText(value) || "{}";
  return Number.isSafeInteger(value) ? String(value) : "{}";
}

/** @param {string} line @param {string} mark */
function cellsOf(line, mark) {
  const cell = new RegExp(`(?:^|[${mark}]) *("(?:[^"]|"")*"|[^${mark}]*)([^${mark}]*)`, "g");
  const cells = ` ${line.replace(/^\|+|\|+$/g, "")}`.matchAll(cell);
  return [...cells].map(([, first, rest]) => (first + rest).replace(/^[ "*`]+|[ "*`]+$/g, ""));
}
