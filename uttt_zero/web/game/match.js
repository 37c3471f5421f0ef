// A game that is played on this page, who played it, and how much of it Undo has taken back.

import { Game, movesNamed, namesOf } from "./game.js";
import { SIDES } from "./notation.js";
import { State } from "./rules.js";

/** @typedef {{seat: string, level: string}} Lineup the person's side, and who has the other */
/** @typedef {Lineup & {from: number}} Spell a lineup that took over after `from` moves */

export const BOTH = "both";

/** Return a stored lineup, or throw if it is none. @param {any} stored @returns {Lineup} */
export function lineupOf({ seat, level }) {
  if ([...SIDES, BOTH].includes(seat) && level && typeof level === "string") return { seat, level };
  throw new Error("it does not say who plays");
}

/** @param {Lineup} lineup @param {number} side */
export const isPerson = ({ seat }, side) => seat !== SIDES[1 - side];

/** @param {Lineup} one @param {Lineup} other */
export const isSameLineup = (one, other) =>
  one.seat === other.seat && (one.seat === BOTH || one.level === other.level);

/** A match never changes: each move returns a new one. */
export class Match {
  /**
   * @param {Game} record every move, with those that Redo would bring back
   * @param {Spell[]} spells
   * @param {string} id empty until it is stored
   * @param {number} shown how many of the moves are on the board
   */
  constructor(record, spells, id = "", shown = record.moves.length) {
    this.record = record;
    this.spells = spells;
    this.id = id;
    this.game = record.upTo(shown);
  }

  /** @param {import("./rules.js").Rules} rules @param {Lineup} lineup */
  static begin(rules, lineup) {
    return new Match(new Game(new State(rules)), [{ ...lineup, from: 0 }]);
  }

  /** @param {any} stored @param {import("./rules.js").Rules} rules */
  static revive({ moves, players, shown }, rules) {
    const game = movesNamed(moves).reduce((so, move) => so.play(move), new Game(new State(rules)));
    const [first, ...later] = /** @type {any[]} */ (players);
    const spells = later.map((spell) => ({ ...lineupOf(spell), from: Number(spell.from) }));
    if (shown !== undefined && !(shown in game.states))
      throw new Error("it shows no move of its own");
    return new Match(game, [{ ...lineupOf(first), from: 0 }, ...spells], "", shown);
  }

  /** The fields that are stored. */
  get content() {
    const [moves, shown] = [namesOf(this.record.moves), this.game.moves.length];
    return { moves, players: this.spells, shown };
  }

  /** Two matches with one key are copies of each other. */
  get key() {
    return JSON.stringify(this.whole.content);
  }

  /** The match with nothing taken back. */
  get whole() {
    return new Match(this.record, this.spells, this.id);
  }

  get lineup() {
    return this.spells[this.spells.length - 1];
  }

  /** Whether no person has ever moved, so that there is nothing to lose. */
  get isBlank() {
    return !this.whole.hasBegun;
  }

  /** Whether a person's move is on the board. */
  get hasBegun() {
    return this.game.moves.some((_, i) => isPerson(this.lineupAt(i), i % 2));
  }

  get isPersonToMove() {
    return !this.game.state.isOver() && isPerson(this.lineup, this.game.state.side);
  }

  /** @param {number} index of a move */
  lineupAt(index) {
    return this.spells.filter(({ from }) => from <= index).at(-1) ?? this.lineup;
  }

  /** @param {string} id */
  withId(id) {
    return new Match(this.record, this.spells, id, this.game.moves.length);
  }

  /** @param {number} move */
  play(move) {
    const shown = this.game.moves.length;
    if (move === this.record.moves[shown] && isSameLineup(this.lineupAt(shown), this.lineup)) {
      return new Match(this.record, this.spells, this.id, shown + 1);
    }
    const { game, spells, id } = this.handedTo(this.lineup);
    return new Match(game.play(move), spells, id);
  }

  /**
   * Return the match with these players from here on, and nothing to redo.
   * If it had been finished, or a person's later move is dropped, it gets a new id, so that the longer
   * game stays on record.
   * @param {Lineup} lineup
   */
  handedTo({ seat, level }) {
    const from = this.game.moves.length;
    const spells = this.spells.filter((spell) => spell.from < from);
    const isSame = spells.length > 0 && isSameLineup(spells[spells.length - 1], { seat, level });
    const id = this.record.state.isOver() || this.#turns.some((turn) => turn > from) ? "" : this.id;
    return new Match(this.game, isSame ? spells : [...spells, { seat, level, from }], id);
  }

  /** Go back to the person's last turn, if there was one. */
  undone() {
    const turn = this.#turns.findLast((turn) => turn < this.game.moves.length);
    return turn === undefined ? null : new Match(this.record, this.spells, this.id, turn);
  }

  /** Go on to the person's next turn, if any move was taken back. */
  redone() {
    const shown = this.game.moves.length;
    if (shown === this.record.moves.length) return null;
    const turn = this.#turns.find((turn) => turn > shown);
    return new Match(this.record, this.spells, this.id, turn);
  }

  /** The indices of the moves that fall to a person in the present lineup. */
  get #turns() {
    return [...this.record.moves.keys()].filter((index) => isPerson(this.lineup, index % 2));
  }
}
