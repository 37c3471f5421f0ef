// The entry point of `export to=codingame`. It imports nothing from Node, so that it runs both as a
// script and as a module.

import { openKernel } from "../engine/kernel.js";
import { Search } from "../engine/search.js";
import { MOVE_AT } from "../game/notation.js";
import { loadRules, State } from "../game/rules.js";
import { CORE, NET, SETTINGS } from "./embedded.js";
import { plainMove } from "./plain.js";

// The search stops at these times. The first turn has 1,000 ms from the process's start, and each
// later turn has 100 ms.
const FIRST_TURN_MS = 700;
const TURN_MS = 70;
// These must match how `export/javascript.py` encodes the net.
const FIRST_CHARACTER = 0x4e00;
const BITS = 14;

const { process } = /** @type {any} */ (globalThis);

async function play() {
  const [core, net] = await Promise.all([CORE, NET].map(unpacked));
  await loadRules(core);
  const search = await Search.open(core, await openKernel(net), SETTINGS.search);
  const lines = linesOf(process.stdin);
  /** @type {number[]} */
  let moves = [];
  for await (const line of lines) {
    const deadline = Math.max(performance.now() + TURN_MS, moves.length ? 0 : FIRST_TURN_MS);
    moves = /^-1\s+-1$/.test(line) ? [] : [...moves, moveOf(line)];
    const legal = await readMoves(lines);
    const move = plainMove(moves, legal) ?? (await ultimateMove(search, moves, legal, deadline));
    moves.push(move);
    console.log(lineOf(move));
  }
}

/** @param {Search} search @param {number[]} moves @param {number[]} legal @param {number} deadline */
async function ultimateMove(search, moves, legal, deadline) {
  let state = new State("codingame");
  for (const move of moves) {
    if (!state.legalMoves().includes(move)) throw new Error(`the move ${lineOf(move)} is illegal`);
    state = state.after(move);
  }
  // A referee gives an opening by listing one move at a time.
  if (legal.length === 1 && state.legalMoves().includes(legal[0])) return legal[0];
  if (legal.length === 0 || String(legal) !== String(state.legalMoves())) {
    throw new Error("the referee's legal moves are not those of the game so far");
  }
  return search.think(state, { seconds: (deadline - performance.now()) / 1000 });
}

/** @param {number} move */
function lineOf(move) {
  return `${Math.floor(MOVE_AT[move] / 9)} ${MOVE_AT[move] % 9}`;
}

/**
 * Read a count and that many moves, and return those in rising order.
 * @param {AsyncGenerator<string>} lines
 */
async function readMoves(lines) {
  const next = async () => {
    const { value, done } = await lines.next();
    if (done) throw new Error("the input ended in the middle of a turn");
    return value;
  };
  const count = await next();
  if (!/^\d\d?$/.test(count)) throw new Error(`expected the number of legal moves, not '${count}'`);
  const moves = [];
  while (moves.length < Number(count)) moves.push(moveOf(await next()));
  return moves.sort((a, b) => a - b);
}

/** @param {string} line */
function moveOf(line) {
  const [, row, column] = line.match(/^([0-8])\s+([0-8])(\s|$)/) ?? [];
  if (!row) throw new Error(`expected a row and a column from 0 to 8, not '${line.slice(0, 60)}'`);
  return MOVE_AT[9 * Number(row) + Number(column)];
}

/** Yield the lines that are not blank. @param {AsyncIterable<unknown>} chunks */
async function* linesOf(chunks) {
  let rest = "";
  for await (const chunk of chunks) {
    const lines = `${rest}${chunk}`.split("\n");
    rest = lines.pop() ?? "";
    yield* lines.map((line) => line.trim()).filter(Boolean);
  }
  if (rest.trim()) yield rest.trim();
}

/** @param {string} text */
async function unpacked(text) {
  // The first character is not data: it counts the bytes of padding.
  const bytes = new Uint8Array(((text.length - 1) * BITS) / 8 - Number(text[0]));
  for (let i = 1, held = 0, bits = 0, end = 0; i < text.length; i++) {
    held = (held << BITS) | (text.charCodeAt(i) - FIRST_CHARACTER);
    for (bits += BITS; bits >= 8; bits -= 8) bytes[end++] = held >> (bits - 8);
  }
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

play().catch((error) => {
  console.error(`error: ${error.message}`);
  process.exit(1);
});
