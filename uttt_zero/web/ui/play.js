// The Play view: a game against a level, or between two people.

import { objection } from "../game/game.js";
import { GameTree } from "../game/game-tree.js";
import { BOTH, isPerson, isSameLineup, lineupOf, Match } from "../game/match.js";
import { NAMES, SIDES } from "../game/notation.js";
import { COUNT, X_WON } from "../game/rules.js";
import { Aids } from "./aids.js";
import { Board } from "./board.js";
import { all, find, keepingFocus, setEnabled, setText } from "./dom.js";
import { LineupForm } from "./lineup.js";
import { MoveList } from "./moves.js";
import { DOUBLE_PRESS_MS, notTwice, onPress } from "./presses.js";
import { RecentList } from "./recent.js";
import { Shelf } from "./shelf.js";
import { browserStore, onOtherTab, tabStore } from "./storage.js";
import {
  counted,
  levelName,
  matchEnding,
  matchTitle,
  moversOf,
  sentences,
  whereToPlay,
} from "./words.js";

const MOST_GAMES = 50;
const LEAST_REPLY_MS = 350; // an instant reply is hard to follow

export class PlayView {
  root = find("#play");
  #site;
  #engine;
  #onReview;
  #board = new Board(find("#play-board"), (move) => this.#pick(move));
  #moves = new MoveList(find("#play-moves"));
  #form;
  #aids;
  #shelf;
  #recent;
  #reopenedAt = -Infinity;
  #replyTimer = 0;

  /**
   * @param {import("../engine/site.js").Site} site
   * @param {import("../engine/client.js").Engine} engine
   * @param {(match: Match) => void} onReview
   */
  constructor(site, engine, onReview) {
    this.#site = site;
    this.#engine = engine;
    this.#onReview = onReview;
    this.#form = new LineupForm(site, () => (this.#match.hasBegun ? this.#show() : this.#begin()));
    this.#aids = new Aids(site, () => this.open());
    const revive = (/** @type {any} */ stored) => Match.revive(stored, site.rules);
    const blank = () => Match.begin(site.rules, this.#form.chosen);
    this.#shelf = new Shelf(`match ${site.rules}`, MOST_GAMES, revive, blank);
    const rowOf = (/** @type {Match} */ match) => this.#rowOf(match.whole);
    this.#recent = new RecentList(find("#recent-games"), this.#shelf, rowOf, () => this.open());
    this.#adoptLoneGame();

    const begin = notTwice(() => {
      this.#begin();
      this.#showBoard();
    });
    onPress("#new-game", () => this.#begin());
    onPress("#start", begin);
    onPress("#hand-over", () => this.#change(this.#match.handedTo(this.#form.chosen)));
    onPress("#undo", () => this.#undo());
    onPress("#redo", () => this.#change(this.#match.redone() ?? this.#match));
    onPress("#review", () => onReview(this.#match));
    onOtherTab(() => {
      const hasChanged = this.#shelf.follow();
      if (this.root.hidden) return;
      if (hasChanged) this.open();
      else this.#recent.show();
    });
  }

  /** The last game that a person played in this tab, and when. */
  get lastPlayed() {
    return { match: this.#shelf.lastUsed, time: this.#shelf.used };
  }

  open() {
    this.close();
    keepingFocus(this.root, () => this.#show());
    if (this.#shelf.isFollowing) return; // only the tab in which the person moved answers
    const [match, level] = [this.#match, this.#thinker];
    const { state, moves } = match.game;
    if (match.isPersonToMove && match.hasBegun && this.#aids.ponders(this.#levelOf(match.lineup))) {
      this.#engine.ponder(state);
    }
    if (!level) return;
    const due = performance.now() + LEAST_REPLY_MS;
    const reply = (/** @type {number} */ move) => {
      this.#replyTimer = setTimeout(() => this.#change(match.play(move)), due - performance.now());
    };
    const known = this.#aids.bookMove(level, moves);
    if (known === undefined) this.#engine.move(state, level, reply);
    else reply(known);
  }

  refresh() {
    this.open();
  }

  /** Drop any reply that is on its way. */
  close() {
    clearTimeout(this.#replyTimer);
    this.#engine.stop();
  }

  get #match() {
    return this.#shelf.held;
  }

  /** The game that "New game" replaced, which Undo brings back. */
  get #abandoned() {
    return this.#shelf.find(tabStore.recall("abandoned", ({ id }) => String(id)) ?? "");
  }

  /** The level whose turn it is, if it can move. */
  get #thinker() {
    const { game, lineup, isPersonToMove } = this.#match;
    const level = this.#levelOf(lineup);
    const canMove = level?.kind === "random" || !this.#engine.hasFailed;
    return canMove && !isPersonToMove && !game.state.isOver() ? level : undefined;
  }

  /** @param {import("../game/match.js").Lineup} lineup */
  #levelOf({ seat, level }) {
    return seat === BOTH ? undefined : this.#site.levels.find(({ name }) => name === level);
  }

  /** Move the first release's one game, which was stored with its settings, onto the shelf. */
  #adoptLoneGame() {
    const { rules } = this.#site;
    const match = browserStore.recall(`game ${rules}`, (stored) =>
      Match.revive({ moves: stored.moves, players: [lineupOf(stored)] }, rules),
    );
    if (!match) return;
    this.#form.choose(match.lineup);
    if (this.#shelf.open(match)) browserStore.forget(`game ${rules}`);
  }

  #begin() {
    if (this.#match.id) tabStore.keep("abandoned", { id: this.#match.id });
    this.#shelf.open(Match.begin(this.#site.rules, this.#form.chosen));
    this.open();
  }

  /** @param {Match} match */
  #reopen(match) {
    tabStore.forget("abandoned");
    this.#shelf.open(match);
    this.open();
  }

  #undo() {
    // The second half of a double tap must not go on into the game that the first brought back.
    if (performance.now() - this.#reopenedAt < DOUBLE_PRESS_MS) return;
    const [undone, abandoned] = [this.#match.undone(), this.#abandoned];
    if (undone) this.#change(undone);
    else if (abandoned) {
      this.#reopen(abandoned);
      this.#reopenedAt = performance.now();
    }
  }

  /** @param {number} move */
  #pick(move) {
    const { game, isPersonToMove } = this.#match;
    if (this.#shelf.isFollowing && this.#thinker) return this.#reopen(this.#match);
    if (!isPersonToMove) return;
    if (game.state.legalMoves().includes(move)) this.#change(this.#match.play(move));
    else setText(find("#play-status span"), sentences([objection(game.state, move)]));
  }

  /** @param {Match} match */
  #change(match) {
    if (match.hasBegun) tabStore.forget("abandoned");
    this.#shelf.update(match);
    this.open();
  }

  /** Scroll to the board, which on a phone is above the lists and out of sight. */
  #showBoard() {
    this.root.scrollIntoView();
    this.root.focus({ preventScroll: true });
  }

  #show() {
    const { game, isPersonToMove, hasBegun } = this.#match;
    const { state, moves } = game;
    if (!hasBegun) this.#form.choose(this.#match.lineup);
    this.#board.show({ state, last: moves.at(-1), isOpen: isPersonToMove });
    all("#play .seat").forEach((seat, side) => {
      setText(find("b", seat), moversOf(this.#match, side).at(-1) ?? "");
      setText(find("small", seat), counted(COUNT[state.won[side]], "board"));
      const isTurn = state.side === side && !state.isOver();
      seat.classList.toggle("turn", isTurn || state.result === X_WON + side);
      seat.classList.toggle("thinking", isTurn && this.#thinker !== undefined);
    });
    const [headline, detail] = this.#status();
    setText(find("#play-status strong"), headline);
    setText(find("#play-status span"), detail);
    find("#welcome").hidden = hasBegun;
    setEnabled("#undo", Boolean(this.#match.undone() ?? this.#abandoned));
    setEnabled("#redo", this.#match.redone() !== null);
    setEnabled("#review", moves.length > 0);
    find("#new-game").classList.toggle("primary", state.isOver());
    this.#moves.show(GameTree.of(game), moves);
    this.#showChoices();
    this.#recent.show();
  }

  #status() {
    const { game, lineup, isPersonToMove } = this.#match;
    const { state, moves } = game;
    if (state.isOver()) return matchEnding(this.#match);
    const last = moves.length
      ? `${SIDES[1 - state.side]} played ${NAMES[moves[moves.length - 1]]}. `
      : "";
    if (isPersonToMove) {
      const headline = lineup.seat === BOTH ? `${SIDES[state.side]} to move` : "Your move";
      return [headline, `${last}Play ${whereToPlay(state)}.`];
    }
    const name = levelName(lineup.level);
    if (!this.#thinker) return [`${name} cannot move`, "Random or a second player can take over."];
    if (!this.#shelf.isFollowing) return [`${name} is thinking`, last];
    return [`${name} answers in another tab`, "Tap the board to go on here instead."];
  }

  #showChoices() {
    const { game, lineup, hasBegun } = this.#match;
    const { chosen } = this.#form;
    const isSwap =
      chosen.level === lineup.level &&
      [0, 1].every((side) => isPerson(chosen, side) !== isPerson(lineup, side));
    this.#aids.offerTo([lineup, chosen].map((one) => this.#levelOf(one)));
    setText(find("#lineup h2"), hasBegun ? "Next game" : "This game");
    find("#apply").hidden = !hasBegun || isSameLineup(chosen, lineup);
    find("#hand-over").hidden = game.state.isOver();
    setText(find("#hand-over"), isSwap ? "Swap sides now" : "Use in this game");
  }

  /** @param {Match} match */
  #rowOf(match) {
    const { state, moves } = match.game;
    const result = state.isOver() ? matchEnding(match)[0] : "Unfinished";
    return {
      title: matchTitle(match),
      detail: `${result} · ${counted(moves.length, "move")}`,
      open: () => {
        this.#reopen(match);
        this.#showBoard();
      },
      analyse: () => this.#onReview(match),
    };
  }
}
