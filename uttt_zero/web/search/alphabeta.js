// An exact alpha-beta solver with a transposition table.
// A win is worth `MATE` less the ply at which the game ends, so shorter wins and longer losses win.

import { CODE_LENGTH, encode } from "../game/encoding.js";
import { boardOf, COMPLETES_LINE, MOVES, RUNNING, State } from "../game/rules.js";

export const MATE = 30_000;
const OUT_OF_NODES = MATE + 1;
const [EXACT, AT_LEAST, AT_MOST] = [0, 1, 2];
const ENTRIES = 2 ** 20;
const CLOCK_NODES = 512; // nodes between looks at the clock
const RANK_STEP = 2 ** 40; // a move's rank outweighs any history

export class AlphaBeta {
  nodes = 0;
  #lastNode = 0;
  #deadline = 0;
  #states = Array.from({ length: MOVES + 2 }, () => new State());
  #moves = this.#states.map(() => new Uint8Array(MOVES));
  #promise = this.#states.map(() => new Float64Array(MOVES));
  #code = new Int32Array(CODE_LENGTH);
  /** The history heuristic's counts, at `81 * side + move`. */
  #cutoffs = new Float64Array(2 * MOVES);
  #keys = new Float64Array(ENTRIES);
  #scores = new Int16Array(ENTRIES);
  #bounds = new Uint8Array(ENTRIES);
  #bestMoves = new Uint8Array(ENTRIES);

  forget() {
    if (this.nodes > 0) this.#keys.fill(0);
    this.#cutoffs.fill(0);
    this.nodes = 0;
  }

  /**
   * Return the score for the side to move, or null if the nodes or the time ran out. The table
   * keeps what was found, so another call gets further.
   * @param {State} state
   * @param {number[]} window alpha and beta: [-1, 1] asks only who wins
   * @param {number} nodes
   * @param {number} deadline
   */
  solve(state, [alpha, beta], nodes, deadline) {
    this.#deadline = deadline;
    this.#lastNode = this.nodes + nodes;
    this.#states[0].copyFrom(state);
    const score = this.#search(0, alpha, beta);
    return score === OUT_OF_NODES ? null : score;
  }

  /** @param {number} height @param {number} alpha @param {number} beta @returns {number} */
  #search(height, alpha, beta) {
    const state = this.#states[height];
    const ply = state.ply;
    if (state.result !== RUNNING) return state.outcome() * (MATE - ply);
    if (state.canWinAtOnce()) return MATE - ply - 1;
    if (alpha >= MATE - ply - 2) return MATE - ply - 2; // no win from here is short enough
    const mayWin = state.mayStillWin(state.side);
    const mayLose = state.mayStillWin(1 - state.side);
    if (((alpha >= 0 || !mayLose) && !mayWin) || (beta <= 0 && !mayLose)) return 0;

    const key = this.#key(state);
    const entry = key & (ENTRIES - 1);
    const isKnown = this.#keys[entry] === key;
    if (isKnown) {
      // The table counts a result's plies from its position, which games reach at different plies.
      const score = this.#scores[entry] - Math.sign(this.#scores[entry]) * ply;
      const bound = this.#bounds[entry];
      if (bound === EXACT || (bound === AT_LEAST ? score >= beta : score <= alpha)) return score;
    }

    const count = this.#listMoves(height, isKnown ? this.#bestMoves[entry] : -1);
    let best = -MATE;
    let bestMove = 0;
    for (let tried = 0; tried < count && best < beta; tried++) {
      if (++this.nodes > this.#lastNode) return OUT_OF_NODES;
      if (this.nodes % CLOCK_NODES === 0 && performance.now() >= this.#deadline)
        return OUT_OF_NODES;
      const move = this.#takeMove(height, tried, count);
      this.#states[height + 1].copyFrom(state).play(move);
      const reply = this.#search(height + 1, -beta, -Math.max(alpha, best));
      if (reply === OUT_OF_NODES) return OUT_OF_NODES;
      if (-reply > best) {
        best = -reply;
        bestMove = move;
      }
    }
    this.#keys[entry] = key;
    this.#scores[entry] = best + Math.sign(best) * ply;
    this.#bounds[entry] = best >= beta ? AT_LEAST : best <= alpha ? AT_MOST : EXACT;
    this.#bestMoves[entry] = bestMove;
    if (best >= beta) this.#cutoffs[MOVES * state.side + bestMove]++;
    return best;
  }

  /** @param {number} height @param {number} remembered */
  #listMoves(height, remembered) {
    const state = this.#states[height];
    const moves = this.#moves[height];
    const count = state.listMoves(moves);
    for (let i = 0; i < count; i++) {
      const rank = moves[i] === remembered ? 8 : rankOf(state, boardOf(moves[i]), moves[i] % 9);
      this.#promise[height][i] = rank * RANK_STEP + this.#cutoffs[MOVES * state.side + moves[i]];
    }
    return count;
  }

  /**
   * Return the most promising untried move. Most nodes end before a full sort would pay.
   * @param {number} height @param {number} tried @param {number} count
   */
  #takeMove(height, tried, count) {
    const moves = this.#moves[height];
    const promise = this.#promise[height];
    let best = tried;
    for (let i = tried + 1; i < count; i++) if (promise[i] > promise[best]) best = i;
    const move = moves[best];
    moves[best] = moves[tried];
    promise[best] = promise[tried];
    return move;
  }

  /** Return a 53-bit key, made from two hashes of the encoding. @param {State} state */
  #key(state) {
    const code = encode(state, this.#code);
    let low = 1 + Number(state.mostBoardsWins);
    let high = low;
    for (let i = 0; i < CODE_LENGTH; i++) {
      low = Math.imul(low ^ code[i], 0x9e3779b1);
      low ^= low >>> 15;
      high = Math.imul(high + code[i], 0x85ebca6b);
      high ^= high >>> 13;
    }
    return (high >>> 11) * 2 ** 32 + (low >>> 0);
  }
}

/**
 * Taking a board is good. Giving away a free move, or a board to take, is bad.
 * @param {State} state @param {number} board @param {number} cell
 */
function rankOf(state, board, cell) {
  const takes = (COMPLETES_LINE[state.marks[9 * state.side + board]] >> cell) & 1;
  if ((state.closed >> cell) & 1) return 2 * takes - 2;
  const gives = COMPLETES_LINE[state.marks[9 * (1 - state.side) + cell]] & state.emptyCells(cell);
  return 2 * takes - Number(gives !== 0);
}
