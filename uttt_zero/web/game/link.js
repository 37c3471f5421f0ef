// A link's query names the position on show as uttt.ai's do, so the command line reads it too.
// `then` holds the moves that follow it, and `check`, which stands first, shows whether it is whole.

import { Draft } from "./draft.js";
import { GAME_KEYS, POSITION_KEYS } from "./fields.js";
import { Game, isEmptyBoard } from "./game.js";
import { GameTree } from "./game-tree.js";
import { MoveError, playMoves } from "./move-lists.js";
import { attempt, digitsOf, InputError, SIDES } from "./notation.js";
import { readOne } from "./parsing.js";
import { linkCheck } from "./records.js";
import { State } from "./rules.js";
import { Study } from "./study.js";
import { normalised, tokensOf } from "./tokens.js";

/** @import { Rules } from "./rules.js" */
/**
 * @typedef {object} Salvage as much of a link as can be read
 * @property {Study} study
 * @property {string[]} notes remarks on how it was read
 * @property {string} fault why the rest could not be read
 * @property {boolean} [isOwn] whether it is a whole link, as the page writes them
 * @property {boolean} [isPartial] whether the notes name moves that were left out
 * @property {Draft} [draft] the marks of a position that could not be read
 */

const KEYS = ["actions", "state", "then"];
const KNOWN_KEYS = [...KEYS, "check", "action", ...GAME_KEYS, ...POSITION_KEYS];
const LIKE_A_GAME = /^(?:[xo]\d+(?:[xo]|$)|[a-i][1-9]\b|[0-3]{20})/;

/** @param {Study} study */
export function queryOf({ line, path, state }) {
  const words = line.moves.map((move, i) => SIDES[line.states[i].side].toLowerCase() + move);
  const [key, content] = isEmptyBoard(line.states[0])
    ? ["actions", words.slice(0, path.length).join("") || "start"]
    : ["state", digitsOf(state)];
  const later = words.slice(path.length).join("");
  return `?check=${linkCheck(content + later)}&${key}=${content}${later && `&then=${later}`}`;
}

/**
 * Return the parts of a query that are meant for the page. Trackers add others.
 * @param {string} link
 */
export function partsOf(link) {
  const found = link.match(/\?([^#]*)/) ?? link.match(/#(\w+=.*)/);
  const query = new URLSearchParams(found?.[1].toLowerCase().replaceAll("&amp;", "&"));
  /** A word without a value may be a key that was cut short, or a game. @param {string} word */
  const isMeant = (word) =>
    [...KEYS, "check"].some((key) => key.startsWith(word)) || LIKE_A_GAME.test(word);
  return [...query].filter(([key, value]) => KNOWN_KEYS.includes(key) || (!value && isMeant(key)));
}

/** @param {string} link @param {Rules} rules @returns {Salvage} */
export function readLink(link, rules) {
  const parts = partsOf(link);
  const { check, ...named } = Object.fromEntries(parts);
  const checked = `${named.actions ?? named.state ?? ""}${named.then ?? ""}`;
  const fails = check !== undefined && check !== linkCheck(checked);
  const last = "then" in named ? "then" : "actions";
  // The first digit of a move may be a legal move by itself.
  if (fails && last in named) named[last] = named[last].replace(/[xo]\d?$/, "");
  const strays = parts.filter(([key]) => ![...KEYS, "check"].includes(key));
  const stray = strays.find(([key, value]) => value || LIKE_A_GAME.test(key));
  const own = named.actions || named.state;
  const content = own || stray?.[1] || stray?.[0] || "";
  const empty = new Game(new State(rules));
  const query = new URLSearchParams({ actions: content });
  const reading = attempt(() => {
    if (!content) throw new InputError("it has no moves after actions=, or position after state=");
    return readOne(`?${query}`, rules, "auto");
  });
  if (reading instanceof InputError) {
    const study = new Study(GameTree.of(reading instanceof MoveError ? reading.before : empty));
    const draft = /^[0-3]{9}\d*$/.test(content) ? Draft.of(content, rules) : undefined;
    const fault = draft && content.length < 93 ? `${content.length} digits, 93 expected` : "";
    return { study, notes: [], fault: fault || reading.message, draft };
  }
  const whole = attempt(() => playLater(reading.game, named.then ?? ""));
  const game = whole instanceof MoveError ? whole.before : whole instanceof Game ? whole : null;
  const study = new Study(GameTree.of(game ?? reading.game), reading.game.moves);
  const unread = strays.find((part) => own || part !== stray)?.[0].slice(0, 20);
  const faults = [
    whole instanceof InputError && whole.message,
    fails && "it does not match its check=",
    !check && unread && `'${unread}' is not one of actions=, state= and then=`,
    named.then === "" && "it ends at then=",
  ];
  const guess = "the link has no actions= or state=, so what it does have was read instead";
  const [notes, fault] = [[...(own ? [] : [guess]), ...reading.notes], faults.find(Boolean) || ""];
  return { study, notes, fault, isOwn: Boolean(check) && !fault };
}

/** Return the game with the moves of a link's `then`. @param {Game} game @param {string} later */
export const playLater = (game, later) =>
  playMoves(tokensOf(normalised(later), "auto"), game, "auto").game;
