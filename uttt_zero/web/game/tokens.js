// Cut a line of moves into tokens.

/**
 * @typedef {"auto" | "index" | "board-cell" | "board-cell-0" | "row-col" | "openspiel"
 *   | "letter-cell" | "utn" | "utn-0" | "utn-rows"} Notation
 * @typedef {{kind: string, text: string}} Token a move, a number, a side or a result
 */

/** The results of a won game. In row-col notation the same texts name two cells. */
export const WINS = ["1-0", "0-1"];
export const POINT = "(?:[ns][we]?|[wce])";
export const BOARD_AND_CELL = "([a-c])([1-3])([a-c])([1-3])";
export const LETTERED_MOVE = new RegExp(`\\b(?:[a-z]\\d|[a-i]{2}\\b|${POINT}/${POINT}\\b)`);

/** @type {[RegExp, string][]} */
const LOOK_ALIKES = [
  [/[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]/g, ""],
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they end lines in Python too
  [/\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]/g, "\n"],
  [/[\u2010-\u2015\u2212\u2500\u2501\u2550]/g, "-"],
  [/[\u2502\u2503\u2551]/g, "|"],
  [/[\u2504-\u257f]/g, "+"],
  [/[\u2018-\u201f\u00ab\u00bb]/g, "'"],
  [/[\u00b7\u2022]/g, "."],
  [/\u2044/g, "/"],
  [/\u2192/g, ">"],
];
/** @type {[RegExp, string][]} */
const REWRITES = [
  [/(?<![\w./-])(?:1\/2 ?- ?1\/2|0\.5 ?- ?0\.5)(?!\d)/g, " draw "],
  [/choose local board \d/g, " "], // OpenSpiel names the board again with the cell
  [/local board (\d): ([xo])\((\d),(\d)\)/g, " $2 @$1$3$4 "],
  [/\b(?:inaccuracy|mistake|blunder)\b(?:, \w\d was best)?/g, " "],
  [/(?<![\w.])[\d.]+%|\$\d+|\b(?:move|turn|ply) (?=\d)|\bplays\b/g, " "],
  [/\(([^()]*)\)/g, " $1 "], // so that only 1) is a move number, and not (4, 1)
];
// 5.5 is a cell, but 1.5 5 is a move number and a cell.
const DOTTED_PAIR = /(?<![\w.])(\d)\.(\d)(?!\.?\d|[\s,/-]+\d(?![\d.):]))/g;
const TABLE_ROW = new RegExp(
  `^(\\W*\\d+\\W+[xo]\\W+(?:[a-i][1-9]|${POINT}/${POINT})[!?#+]*)[\\s,;|](.*)$`,
);
const TOKEN = new RegExp(
  [
    /(?<result>(?:drawn?|(?:[xo] )?resigns|[xo] (?:wins|won|has won))\b)/.source,
    /(?<pair>(?<![\d/-])\d[-/:]\d(?![-/]?\d))/.source,
    /(?<number>\d+(?:\.+|[):]))/.source,
    /(?<side>[xo](?:(?![a-z0-9])|(?=[a-i][1-9])))/.source,
    `(?<move>${POINT}[/-]${POINT}\\b|\\b${BOARD_AND_CELL}\\b|[a-z]+\\d*|(?<![a-z0-9])-\\d+|\\d+)`,
    /[\s,;:.|/*>[\]()"'`!?#+=_-]/.source,
    /(?<other>\S+)/.source,
  ].join("|"),
  "g",
);

/** @param {string} text @param {[RegExp, string][]} rules */
const rewritten = (text, rules) =>
  rules.reduce((all, [old, plain]) => all.replace(old, plain), text);

/**
 * Return a text in lower case, with the plain form of each space, dash, quote and line ending.
 * @param {string} text
 */
export const normalised = (text) => rewritten(text.normalize("NFKC").toLowerCase(), LOOK_ALIKES);
/**
 * Return the notation for moves, which is "auto" if a layout of UTN was named.
 * @param {Notation} notation
 */
export const forMoves = (notation) => (notation.startsWith("utn") ? "auto" : notation);
/** @param {Token} token */
export const isNumeric = ({ kind, text }) => kind === "move" && /^\d/.test(text);
/** @param {Token} number */
export const numberIn = ({ text }) => Number.parseInt(text.slice(0, 9), 10);

/**
 * Cut a line into tokens. Anything unknown counts as a move, and so is refused when it is played.
 * @param {string} written @param {Notation} notation @returns {Token[]}
 */
export function tokensOf(written, notation) {
  let line = rewritten(written, REWRITES);
  if (notation !== "index" && notation !== "openspiel") line = line.replace(DOTTED_PAIR, "$1-$2");
  const row = line.match(TABLE_ROW);
  // The rest of the row holds other columns.
  if (row && !LETTERED_MOVE.test(row[2]) && !/\b[xo]\b/.test(row[2])) line = row[1];
  const found = [...line.matchAll(TOKEN)].flatMap(({ groups = {} }) =>
    Object.entries(groups).flatMap(([kind, text]) => (text ? [{ kind, text }] : [])),
  );
  const count = (/** @type {string} */ kind) => found.filter((one) => one.kind === kind).length;
  const mayBeCell = count("pair") > 1 || (notation === "row-col" && !count("move"));
  return found.map(({ kind, text }, i) => {
    if (kind === "pair") {
      const pair = `${text[0]}-${text[2]}`;
      return { kind: WINS.includes(pair) && !mayBeCell ? "result" : "move", text: pair };
    }
    const isNumber = kind === "move" && /^\d+$/.test(text) && isBareNumber(found, i, notation);
    return { kind: isNumber ? "number" : kind === "other" ? "move" : kind, text };
  });
}

/**
 * Return whether a token is a move number without its dot, judging by what follows it.
 * @param {Token[]} found @param {number} i @param {Notation} notation
 */
function isBareNumber(found, i, notation) {
  const after = found.slice(i + 1, i + 3);
  if (i === 0 && ["side", "pair"].includes(after[0]?.kind) && !WINS.includes(after[0].text)) {
    return true;
  }
  const next = after.find(({ kind }) => kind !== "side");
  const isLettered = next?.kind === "move" && /^[a-z]/.test(next.text);
  return isLettered && (notation === "auto" || notation === "letter-cell");
}
