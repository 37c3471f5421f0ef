// The board: a grid of 81 buttons, over nine tiles.

import { BOARD_NAMES, FILES, moveAt, NAMES, SIDES } from "../game/notation.js";
import { bitsOf, boardOf, LINES, NINE, X_WON } from "../game/rules.js";
import { html, svg } from "./dom.js";
import { DOUBLE_PRESS_MS } from "./presses.js";
import { MARK_SIGNS, worth } from "./words.js";

/** @import { State } from "../game/rules.js" */
/** @import { Line } from "../engine/analysis.js" */
/**
 * @typedef {object} Scene
 * @property {State} state
 * @property {number} [last] the move that led here
 * @property {boolean} [isOpen] whether a person may move now
 * @property {boolean} [isUnsettled] whether it is not yet known where the next move must be
 * @property {Line[]} [lines] the moves' values, best first
 * @property {import("../game/review.js").Slip} [slip] the last move's slip, if it was one
 */

const CENTRE = 40;
const LONG_PRESS_MS = 400;
const OWNERS = ["", "x", "o", "draw"];
const BOARD_STATES = ["", " won by X", " won by O", " drawn"];
/** @type {Record<string, number[]>} */
const STEPS = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -8],
  End: [0, 8],
};

export class Board {
  /** The cells' buttons, indexed by move. @type {HTMLElement[]} */
  #cells = [];
  #tiles = NINE.map(() => html("div", { class: "tile" }));
  #owners = NINE.map(() => html("div", { class: "owner" }));
  #line = svg("svg", { class: "winning-line", viewBox: "0 0 3 3", "aria-hidden": "true" });
  #root;
  /** @type {State | null} */
  #state = null;
  /** @type {number[]} */
  #playable = [];
  #isEditor;
  #lastPick = { move: -1, time: -Infinity, hasSteered: true };
  /** The time at which a finger came down on a cell, or Infinity if no finger did. */
  #touchedAt = Infinity;

  /**
   * @param {HTMLElement} root
   * @param {(move: number, isByPointer: boolean) => void} [onPick] gets any cell, legal or not.
   *   Without it, the board is a picture.
   * @param {boolean} isEditor every cell is open, and there is no game to follow
   */
  constructor(root, onPick, isEditor = false) {
    this.#root = root;
    this.#isEditor = isEditor;
    root.classList.toggle("editor", isEditor);
    const rows = NINE.map((row) =>
      html("div", { role: "row" }, ...NINE.map((column) => this.#cell(row, column, onPick))),
    );
    /** @param {string} name @param {(Node | string)[]} parts */
    const layer = (name, parts) => html("div", { class: name, "aria-hidden": "true" }, ...parts);
    /** @param {string} name @param {string} labels */
    const edge = (name, labels) =>
      layer(
        name,
        [...labels].map((label) => html("span", {}, label)),
      );
    const grid = html("div", { class: "cells", role: "grid", "aria-label": "The board" }, ...rows);
    grid.inert = !onPick;
    const layers = [layer("tiles", this.#tiles), this.#line, grid, layer("owners", this.#owners)];
    root.classList.add("board");
    root.append(html("div", { class: "field" }, ...layers));
    if (onPick) root.append(edge("ranks", "987654321"), edge("files", FILES));
    this.#makeCurrent(CENTRE, false);
  }

  /** @param {Scene} scene */
  show(scene) {
    const { state, isOpen } = scene;
    const hasMoved = state !== this.#state;
    const allowed = state.isOver() || scene.isUnsettled ? 0 : state.allowedBoards();
    this.#state = state;
    this.#playable = isOpen && allowed ? state.legalMoves() : [];
    this.#root.dataset.turn = OWNERS[1 + state.side];
    for (const board of NINE) {
      this.#tiles[board].classList.toggle("allowed", Boolean((allowed >> board) & 1));
      for (const part of [this.#tiles[board], this.#owners[board]]) {
        part.dataset.owner = OWNERS[state.boardResult(board)];
        part.classList.toggle("closed", state.isClosed(board));
      }
      draw(this.#owners[board], OWNERS[state.boardResult(board)]);
    }
    this.#cells.forEach((_, move) => {
      this.#showCell(move, scene);
    });
    if (!hasMoved) return;
    this.#line.replaceChildren(...winningLines(state));
    this.preview(null);
    if (this.#isEditor) return;
    // The keyboard follows the game to the board that is next.
    const current = this.#cells.findIndex((cell) => cell.tabIndex === 0);
    const choices = allowed ? state.legalMoves() : [Math.max(0, current)];
    const centre = choices.find((move) => move % 9 === 4) ?? choices[0];
    const hasFocus = this.#root.contains(document.activeElement);
    this.#makeCurrent(choices.includes(current) ? current : state.ply ? centre : CENTRE, hasFocus);
  }

  /** @param {number} move @param {Scene} scene */
  #showCell(move, { state, last, lines = [], slip }) {
    const [cell, mark, board] = [this.#cells[move], state.markAt(move), boardOf(move)];
    const [isPlayable, isLast] = [this.#playable.includes(move), move === last];
    const isBetter = move === slip?.best;
    const line = lines.find(({ moves, chances }) => moves[0] === move && chances);
    const value = line && worth(line, state.side);
    const isBest = line !== undefined && line === lines[0];
    draw(cell, OWNERS[mark], value?.short);
    cell.ariaDisabled = String(!isPlayable && !this.#isEditor);
    cell.classList.toggle("last", isLast);
    cell.classList.toggle("best", isBest);
    cell.classList.toggle("better", isBetter);
    cell.dataset.mark = (isLast && slip?.mark) || "";
    cell.dataset.sign = MARK_SIGNS[cell.dataset.mark] ?? "";
    cell.classList.toggle("closed", state.isClosed(board));
    // A move fades as it falls behind the best one.
    const lag = value ? worth(lines[0], state.side).score - value.score : 1;
    cell.style.setProperty("--heat", String(Math.min(1, Math.max(0, 1 - 6 * lag))));
    const parts = [
      NAMES[move],
      mark ? SIDES[mark - 1] : isPlayable ? "playable" : "empty",
      isLast && "last move",
      cell.dataset.mark,
      isBetter && "was best",
      isBest && "best move",
      value?.full,
      `${BOARD_NAMES[board]} board${BOARD_STATES[state.boardResult(board)]}`,
    ];
    cell.ariaLabel = parts.filter(Boolean).join(", ");
  }

  /** @param {number} row @param {number} column @param {(move: number, isByPointer: boolean) => void} [onPick] */
  #cell(row, column, onPick) {
    const move = moveAt(row, column);
    const cell = html("button", { type: "button", tabindex: -1, "data-cell": NAMES[move] });
    this.#cells[move] = cell;
    cell.onpointerdown = ({ pointerType, timeStamp }) => {
      this.#touchedAt = pointerType === "mouse" || this.#isEditor ? Infinity : timeStamp;
    };
    cell.onclick = ({ detail, timeStamp }) => {
      // A long press only previews the move.
      const isHeld = timeStamp - this.#touchedAt > LONG_PRESS_MS;
      this.#touchedAt = Infinity;
      if (isHeld && detail > 0) return;
      if (this.#isDoublePress(move, detail > 0, timeStamp)) return;
      this.#lastPick = { move, time: timeStamp, hasSteered: false };
      this.#makeCurrent(move, false);
      onPick?.(move, detail > 0);
    };
    cell.onpointerenter = () => this.preview(move);
    cell.onpointerleave = cell.onblur = () => this.preview(null);
    cell.onkeydown = (event) => {
      if (!(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const [down, right] = STEPS[event.key];
      const next = moveAt(within(row + down), within(column + right));
      this.#makeCurrent(next, true);
      this.preview(next);
      this.#lastPick.hasSteered = true;
    };
    return html("div", { role: "gridcell" }, cell);
  }

  /**
   * Return whether a press is the second half of a double press. A second click falls on the cell
   * just taken, and a second Enter falls wherever the focus has gone.
   * @param {number} move @param {boolean} isByPointer @param {number} now
   */
  #isDoublePress(move, isByPointer, now) {
    const { time, hasSteered, move: picked } = this.#lastPick;
    if (this.#isEditor || now - time > DOUBLE_PRESS_MS) return false;
    return isByPointer ? move === picked && !this.#playable.includes(move) : !hasSteered;
  }

  /**
   * Make a cell the board's one stop for the Tab key.
   * @param {number} move @param {boolean} focus
   */
  #makeCurrent(move, focus) {
    for (const cell of this.#cells) cell.tabIndex = cell === this.#cells[move] ? 0 : -1;
    if (focus) this.#cells[move].focus({ preventScroll: true });
  }

  /** Outline where a move would send the opponent. @param {number | null} move */
  preview(move) {
    const isPlayable = move !== null && this.#playable.includes(move);
    const boards = (isPlayable && this.#state?.after(move).allowedBoards()) || 0;
    for (const board of NINE)
      this.#tiles[board].classList.toggle("next", Boolean((boards >> board) & 1));
  }
}

/** @param {number} index */
const within = (index) => Math.min(8, Math.max(0, index));

/** Draw a mark or text in a node unless it is there already, so that only a new mark animates. */
function draw(/** @type {HTMLElement} */ node, /** @type {string} */ mark, text = "") {
  if (node.dataset.shows === mark + text) return;
  node.dataset.shows = mark + text;
  const use = svg("use", { href: `#mark-${mark}` });
  node.replaceChildren(
    mark ? svg("svg", { class: `mark ${mark}`, "aria-hidden": "true" }, use) : text,
  );
}

/** @param {State} state */
function winningLines(state) {
  const winner = state.result - X_WON;
  const boards = SIDES[winner] ? state.countedBoards(winner) : 0;
  return LINES.filter((line) => (boards & line) === line).map((line) => {
    const [from, , to] = bitsOf(line).map((board) => [
      (board % 3) + 0.5,
      Math.floor(board / 3) + 0.5,
    ]);
    const [start, end] = [-0.08, 1.08].map((t) => from.map((at, axis) => at + t * (to[axis] - at)));
    return svg("path", { d: `M${start}L${end}`, pathLength: 1 });
  });
}
