// How the page puts positions, levels and figures into words.

import { DRAW, expectedScore, UNPROVEN, WIN } from "../engine/analysis.js";
import { isEmptyBoard, namesOf } from "../game/game.js";
import { BOTH, isPerson } from "../game/match.js";
import { BOARD_NAMES, NAMES, SIDES } from "../game/notation.js";
import { ANY_BOARD, COUNT, DRAWN, HAS_LINE, RUNNING, X, X_WON } from "../game/rules.js";

/** @import { Lineup, Match } from "../game/match.js" */
/** @import { Slip } from "../game/review.js" */
/** @import { State } from "../game/rules.js" */
/** @import { Line } from "../engine/analysis.js" */

/** @type {Record<string, string>} */
export const MARK_SIGNS = { inaccuracy: "?!", mistake: "?", blunder: "??" };

/** @param {string} text */
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string[]} notes */
export const sentences = (notes) => notes.map((note) => `${capitalised(note)}.`).join(" ");

/**
 * Return a move as the move list shows it, such as "13. e4??".
 * @param {number} number @param {number} move
 */
export const moveLabel = (number, move, mark = "") =>
  `${number}. ${NAMES[move]}${MARK_SIGNS[mark] ?? ""}`;

/** Return a slip's cost out of 100, the scale of the scores. @param {Slip} slip */
export const costOf = ({ cost }) => Math.round(100 * cost);

/** @param {Slip} slip */
export const bestOf = ({ best }) => `${NAMES[best]} was best`;

/** @param {Slip} slip */
export const slipText = (slip) =>
  `${capitalised(slip.mark)}, cost ${costOf(slip)}: ${bestOf(slip)}`;

/** @param {string} mark @param {number} count */
export const markName = (mark, count) => (count === 1 ? mark : `${mark.replace(/y$/, "ie")}s`);

/** @param {{forced: number}} state */
export function whereToPlay({ forced }) {
  return forced === ANY_BOARD ? "in any open board" : `in the ${BOARD_NAMES[forced]} board`;
}

/** Return a headline and its reason, for a game that is over. @param {State} state */
export function ending(state) {
  if (state.result === RUNNING) return ["Draw", "Neither side can make a line of boards."];
  const hasLine = (/** @type {number} */ side) => HAS_LINE[state.countedBoards(side)];
  if (state.result === DRAWN) {
    const both = "One drawn board made a line for both sides.";
    return ["Draw", hasLine(X) ? both : "Every board is closed, with no line."];
  }
  const winner = state.result - X_WON;
  const [won, lost] = [state.won[winner], state.won[1 - winner]];
  const reason = hasLine(winner)
    ? "Three boards in a row."
    : `${COUNT[won]} boards to ${COUNT[lost]}.`;
  return [`${SIDES[winner]} wins`, reason];
}

/** @param {string} level */
export const levelName = (level) => capitalised(level.replaceAll("-", " "));

/** @param {Lineup} lineup @param {number} side */
function playerName(lineup, side) {
  if (lineup.seat === BOTH) return `Player ${side + 1}`;
  return isPerson(lineup, side) ? "You" : levelName(lineup.level);
}

/**
 * Return who made a side's moves, in turn, and who is to make the rest.
 * @param {Match} match @param {number} side
 */
export function moversOf(match, side) {
  const { moves, state } = match.game;
  const lineups = moves.flatMap((_, i) => (i % 2 === side ? match.lineupAt(i) : []));
  if (!state.isOver()) lineups.push(match.lineup);
  const names = lineups.map((lineup) => playerName(lineup, side));
  return names.filter((name, i) => name !== names[i - 1]);
}

/** @param {Match} match @param {number} side */
export const playerNames = (match, side) => moversOf(match, side).join(", then ");

/** @param {Match} match */
export const matchTitle = (match) =>
  match.spells.every(({ seat }) => seat === BOTH)
    ? "Two players"
    : `${playerNames(match, 0)} v ${playerNames(match, 1)}`;

/** Say who beat whom, but only if the same two made every move. @param {Match} match */
export function matchEnding(match) {
  const [headline, reason] = ending(match.game.state);
  const [movers, lineup] = [[0, 1].map((side) => moversOf(match, side)), match.lineupAt(0)];
  if (movers.some((names) => names.length > 1)) {
    const changes = match.spells.slice(1).map(({ from }) => from + 1);
    return [headline, `${reason} The players changed at move ${changes.join(", ")}.`];
  }
  const winner = match.game.state.result - X_WON;
  if (lineup.seat === BOTH || !SIDES[winner]) return [headline, reason];
  const [[won], [lost]] = [movers[winner], movers[1 - winner]];
  return [isPerson(lineup, winner) ? `You beat ${lost}` : `You lost to ${won}`, reason];
}

/** @param {import("../engine/levels.js").Level} level */
export function levelNote(level) {
  if (level.kind === "random") return "Plays any legal move.";
  if (level.kind === "search") {
    const { seconds } = level.budget;
    const effort = seconds ? `Thinks for ${counted(seconds, "second")}` : "Looks a few moves ahead";
    return `${effort}, and never misses a win within two turns.`;
  }
  if (level.temperature === 0) return "Plays what looks best, without looking ahead.";
  const habit = level.temperature > 4 ? "mostly" : level.temperature > 2 ? "often" : "sometimes";
  return `Plays on instinct, and ${habit} on a whim.`;
}

/**
 * Return a move's worth for the side that makes it, in a short form for the board and in full.
 * @param {Line} line @param {number} side
 */
export function worth({ proof, distance, chances }, side) {
  if (!chances) return { short: "–", full: "not proven", score: 0 };
  const score = expectedScore(chances, side);
  if (proof === UNPROVEN) {
    const short = String(Math.round(100 * score));
    return { short, full: `${SIDES[side]} can expect ${short} out of 100`, score };
  }
  if (proof === DRAW) return { short: "D", full: "a proven draw", score };
  const [letter, winner] = proof === WIN ? ["W", side] : ["L", 1 - side];
  const full = `${SIDES[winner]} wins within ${counted(distance, "move")}`;
  return { short: letter + distance, full, score };
}

/** Return the chances as whole percentages that add up to 100. @param {number[]} chances */
export function percentages(chances) {
  const [x, , o] = chances.map((chance) => Math.round(100 * chance));
  return [x, Math.max(0, 100 - x - o), Math.min(o, 100 - x)];
}

/** @param {import("../game/study.js").Study} study */
export function describeStudy({ tree, source }) {
  const { moves } = tree.main;
  const opening = isEmptyBoard(tree.state)
    ? namesOf(moves.slice(0, 6)) || "The empty board"
    : "A set-up position";
  const variations = tree.written.lines().length - 1;
  const sizes = [counted(moves.length, "move"), variations && counted(variations, "variation")];
  return { title: source?.title ?? opening, detail: sizes.filter(Boolean).join(" · ") };
}
