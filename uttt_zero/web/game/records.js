// Cut a text into records: each a game or a position, on one line or on many.

import { findDiagrams } from "./diagrams.js";
import {
  entryOf,
  GAME_KEYS,
  holdsGames,
  jsonEntries,
  loadJson,
  POSITION_KEYS,
  rowOf,
  tableUnder,
} from "./fields.js";
import { MainLine } from "./main-line.js";
import { pictureRow } from "./pictures.js";
import { LETTERED_MOVE, normalised, tokensOf } from "./tokens.js";

/** @import { Entry, Table } from "./fields.js" */
/** @import { Notation, Token } from "./tokens.js" */
/**
 * @typedef {object} Piece a record, or a piece of one until `grouping.js` has put them together
 * @property {"heading" | "tags" | "picture" | "caption" | "moves" | "row" | "whole" | "prose"} kind
 * @property {number} line
 * @property {Token[]} tokens
 * @property {Record<string, string>} tags "position" is where the moves start
 * @property {string[][]} rows of a picture
 * @property {string[]} captions
 * @property {string[]} notes
 * @property {string} fault
 */

const LONGEST_LINE = 10_000; // characters, but for JSON
const TOO_LONG = `it has over ${LONGEST_LINE.toLocaleString("en")} characters`;

const TAG = /\[(\w+)\s+(?:"((?:[^"\\]|\\.)*)"|'([^'\]]*)')\s*\]/g;
const FIELD =
  /^(result|rules|winner|date|event|site|white|black|players?|termination|[xo](?=: +[a-z]{3})) ?[:=]\s*(.*)/;
const DRAWN_BOARD = /\b([xo]\s*;)\s+(?=#[xo.@#]{8})/g;
const COMMENT = /(?<![a-z]{4})\{[^}]*(\}|$)|(?:^["']?|\s)(?:#|\/\/).*|^```\w*$|^sep=.$/g;
const LINK = /(?:^|[?&;])(actions|state|then|check)=([^&#]*)/g;
const HEADING = /^\W*(?:game|round|line|puzzle) ?\d+\b/;
const LABEL = new RegExp(
  `^\\W*(?:(?:${[...POSITION_KEYS, ...GAME_KEYS].join("|")}|startpos|game)\\b[\\s:=]*)+`,
);
const COLUMN_NAMES =
  /^\W*(?:move|ply|turn|no|side|player)(?:\W+(?:move|side|player|[xo]|prior|visits|wins|draw|score))*\W*$/;
const STATUSES = [
  /^(?:[xo] to (?:move|play)\b|(?:current player|forced board): |the game is drawn|a draw[.:])/,
  /^(?:\* legal move|type a move such|[\s|]*a[\s|]+b[\s|]+c[\s|]+d[\s|]+e[\s|]+f[\s|g-i]+$)/,
];
const UNDER_PICTURE =
  /^(?:each move's share|main line:|[a-i][1-9] +\d+\.\d%|[xo]>|[xo] (?:wins|has won)\.$)/;

/** @param {Piece["kind"]} kind @param {number} line @param {Partial<Piece>} parts @returns {Piece} */
export function piece(kind, line, parts = {}) {
  return {
    kind,
    line,
    tokens: [],
    tags: {},
    rows: [],
    captions: [],
    notes: [],
    fault: "",
    ...parts,
  };
}

/**
 * Yield the pieces of a normalised text, which say what each line is.
 * @param {string} text @param {Notation} notation @returns {Generator<Piece, void, void>}
 */
export function* piecesOf(text, notation) {
  const [reader, whole] = [new LineReader(notation), text.trim()];
  let value = whole.includes("\n") ? loadJson(whole) : null;
  if (!value && /^\{\s*\n\s*"/.test(whole)) {
    value = loadJson(`[${whole.replace(/\n\}\s*\n\{/g, "},{")}]`); // objects one after another
    if (!value) return yield piece("whole", 1, { fault: "it is not valid JSON" });
  }
  if (value && !isListOfLines(value)) {
    return yield* reader.ofJson(value, text.slice(0, text.indexOf(whole[0])).split("\n").length);
  }
  for (const [i, line] of text.split("\n").entries()) {
    yield* reader.ofLine(line.replace(/^ +|(?<! ) +$/g, ""), i + 1);
  }
  if (reader.openComment) {
    yield piece("whole", reader.openComment, { fault: "the comment after { is never closed" });
  } else if (reader.mainLine.openSince) {
    const fault = "the variation after ( is never closed";
    yield piece("whole", reader.mainLine.openSince, { fault });
  }
}

/**
 * Return whether JSON is a list of games as strings. Such a list is read line by line, so that each
 * game has its line's number.
 * @param {any} value
 */
const isListOfLines = (value) =>
  Array.isArray(value) && value.every((item) => typeof item === "string") && holdsGames(value);

class LineReader {
  /** The line on which an unclosed comment began, or 0. */
  openComment = 0;
  mainLine = new MainLine();
  #notation;
  /** @type {Table | null} */
  #table = null;
  #isUnderPicture = false;

  /** @param {Notation} notation */
  constructor(notation) {
    this.#notation = notation;
  }

  /** @param {any} value @param {number} number */
  ofJson(value, number) {
    const fault = 'the JSON has no "moves" or "position"';
    const pieces = jsonEntries(value).flatMap((entry) =>
      entry ? this.#ofEntry(entry, number) : piece("whole", number, { fault }),
    );
    return Array.isArray(value) ? [...pieces, piece("heading", number)] : pieces;
  }

  /** @param {string} written @param {number} number */
  ofLine(written, number) {
    if (this.openComment && !written.includes("}")) return [];
    const line = this.openComment ? written.slice(written.indexOf("}") + 1) : written;
    this.openComment = 0;
    if (!line.trim()) return [];
    const value = loadJson(line.trim().replace(/(?<!,),+$/, ""));
    if (value && (!Array.isArray(value) || !value.length || holdsGames(value))) {
      return this.ofJson(value, number);
    }
    if (/^\[?\s*\{\s*["']\w+["']\s*:/.test(line)) {
      return [piece("whole", number, { fault: "it is not valid JSON" })];
    }
    if (line.length > LONGEST_LINE) return [piece("whole", number, { fault: TOO_LONG })];
    const pieces = this.#ofText(line, number);
    for (const { kind } of pieces) {
      if (kind !== "caption") this.#isUnderPicture = kind === "picture";
    }
    return pieces;
  }

  /** @param {string} written @param {number} number @returns {Piece[]} */
  #ofText(written, number) {
    const table = tableUnder(written);
    if (table && !pictureRow(written).length) {
      this.#table = table;
      return [piece("heading", number)];
    }
    const row = this.#table && !written.startsWith("#") && rowOf(this.#table, written);
    if (row) {
      const entry = entryOf(row);
      if (entry) return this.#ofEntry(entry, number);
      const fault = "the row has no move or position";
      return /[a-z0-9]/.test(written) ? [piece("whole", number, { fault })] : [];
    }
    const pairs = [...written.matchAll(TAG)].map((tag) => [tag[1], tag[2] ?? tag[3]]);
    const line = this.#withoutComments(written.replace(TAG, " "), number);
    if (pairs.length) {
      return [
        piece("tags", number, { tags: Object.fromEntries(pairs) }),
        ...this.#ofRecord(line, number),
      ];
    }
    const cells = pictureRow(line);
    if (cells.length) return [piece("picture", number, { rows: [cells] })];
    if (this.#isUnderPicture) {
      const [position] = line.startsWith("position:") ? findDiagrams(line) : [];
      if (position) return [piece("caption", number, { tags: { position } })];
      if (UNDER_PICTURE.test(line)) return [];
    }
    const named = line.match(FIELD);
    if (named) return [piece("caption", number, { tags: { [named[1]]: named[2] } })];
    return this.#ofRecord(line, number);
  }

  /** @param {string} written @param {number} number */
  #withoutComments(written, number) {
    const line = written.replace(DRAWN_BOARD, "$1").replace(COMMENT, (_, brace) => {
      if (brace === "") this.openComment = number;
      return " ";
    });
    return this.mainLine.of(line, number).trim();
  }

  /** @param {Entry} entry @param {number} number @returns {Piece[]} */
  #ofEntry({ text, tags, isOneMove }, number) {
    if (text.length > LONGEST_LINE) return [piece("whole", number, { fault: TOO_LONG })];
    return this.#ofRecord(text, number).map((one) => ({
      ...one,
      tags: { ...tags, ...one.tags },
      kind: one.kind !== "moves" && one.kind !== "prose" ? one.kind : isOneMove ? "row" : "whole",
    }));
  }

  /**
   * Read a line that may hold links, positions or moves.
   * @param {string} line @param {number} number
   */
  #ofRecord(line, number) {
    const links = this.#ofLinks(line, number);
    const found = links.length ? links : this.#ofDiagrams(line, number);
    if (found.length) return found;
    const hasMove = LETTERED_MOVE.test(line);
    if (STATUSES.some((status) => status.test(line)) && (!hasMove || line.startsWith("type"))) {
      return [piece("caption", number, { captions: [line] })];
    }
    if (COLUMN_NAMES.test(line)) return [];
    if (!HEADING.test(line)) return this.#ofMoves(line, number);
    const rest = line.replace(HEADING, "");
    const isTitle = /[a-z]{3}/.test(rest) && !hasMove;
    return [piece("heading", number), ...(isTitle ? [] : this.#ofMoves(rest, number))];
  }

  /** @param {string} line @param {number} number */
  #ofMoves(line, number) {
    const tokens = tokensOf(line.replace(LABEL, ""), this.#notation);
    const words = tokens.flatMap(({ kind, text }) => (kind === "move" ? text : [])).join(" ");
    const isProse = /[a-z]{3}/.test(words) && !LETTERED_MOVE.test(words);
    if (tokens.length) return [piece(isProse ? "prose" : "moves", number, { tokens })];
    return line.match(LABEL)?.[0].includes("start") ? [piece("whole", number)] : [];
  }

  /** @param {string} line @param {number} number */
  #ofLinks(line, number) {
    const words = line.includes("=") ? line.split(/[\s<>"'`*()[\]]+/) : [];
    const queries = words.map((word) => [...word.matchAll(LINK)].map(([, k, v]) => `${k}=${v}`));
    const records = [...new Set(queries.map((pairs) => pairs.join("&")))].flatMap((pairs) => {
      const query = Object.fromEntries(new URLSearchParams(pairs));
      const content = normalised(query.actions || query.state || "");
      if ("check" in query && query.check !== linkCheck(content + (query.then ?? ""))) {
        return piece("whole", number, { fault: "the link is cut short or damaged" });
      }
      const [position] = findDiagrams(content);
      const tags = { link: "", later: query.then ?? "", ...(position ? { position } : {}) };
      const tokens = position ? [] : tokensOf(content.replace(/^start/, ""), this.#notation);
      return content ? piece("whole", number, { tokens, tags }) : [];
    });
    if (!records.length && /^\W*(?:https?:\/\/|(?:www\.)?uttt\.ai)/.test(line)) {
      return [piece("whole", number, { fault: "the link has no state= or actions=" })];
    }
    return notingMoves(words.filter((word) => !word.includes("=")).join(" "), records);
  }

  /** @param {string} line @param {number} number */
  #ofDiagrams(line, number) {
    const records = findDiagrams(line).map((position) =>
      piece("whole", number, { tags: { position } }),
    );
    const last = records.at(-1);
    if (!last) return [];
    const rest = line.slice(line.lastIndexOf(last.tags.position) + last.tags.position.length);
    if (!/^\W*moves\b/.test(rest)) return notingMoves(line, records);
    last.tokens = tokensOf(rest.replace("moves", ""), this.#notation);
    return records;
  }
}

/**
 * Return the length and a hash of a link's moves or digits, which a cut would change.
 * @param {string} content
 */
export function linkCheck(content) {
  const signs = [...content.replace(/[^a-z0-9]/g, "")];
  const total = signs.reduce((sum, sign) => (37 * sum + sign.charCodeAt(0)) % 65_521, 0);
  return `${signs.length}-${total.toString(16)}`;
}

/**
 * Add a note if a move stands beside a position or a link. Other text there is ignored.
 * @param {string} beside @param {Piece[]} records
 */
function notingMoves(beside, records) {
  const move = beside.match(/(?<![\w/.-])[a-i][1-9]\b/);
  if (move) records.at(-1)?.notes.push(`${move} stands beside the position, and was not played`);
  return records;
}
