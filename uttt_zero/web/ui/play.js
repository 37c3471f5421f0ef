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
import { notTwice, onPress } from "./presses.js";
import { showRecent } from "./recent.js";
import { Shelf } from "./shelf.js";
import { browserStore } from "./storage.js";
import {
  counted,
  levelName,
  matchEnding,
  matchTitle,
  playerName,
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
  /** The game before "New game", which Undo brings back. */
  #abandonedId = "";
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
    this.#form = new LineupForm(site, () => (this.#match.isBlank ? this.#begin() : this.#show()));
    this.#aids = new Aids(site, () => this.open());
    const revive = (/** @type {any} */ stored) => Match.revive(stored, site.rules);
    const blank = Match.begin(site.rules, this.#form.chosen);
    this.#shelf = new Shelf(`match ${site.rules}`, MOST_GAMES, revive, blank);
    this.#adoptLoneGame();
    if (this.#match.isBlank) this.#form.choose(this.#match.lineup);

    const begin = notTwice(() => {
      this.#begin();
      this.#showBoard();
    });
    onPress("#new-game", () => this.#begin());
    onPress("#start", begin);
    onPress("#hand-over", () => this.#change(this.#match.handedTo(this.#form.chosen)));
    onPress("#undo", () => this.#undo());
    onPress("#review", () => onReview(this.#match));
    addEventListener("storage", () => this.#showRecent());
  }

  /** The last game that a person played in this tab, and when. */
  get lastPlayed() {
    return { match: this.#shelf.lastUsed, time: this.#shelf.used };
  }

  open() {
    this.close();
    keepingFocus(this.root, () => this.#show());
    const [match, level] = [this.#match, this.#thinker];
    const { state, moves } = match.game;
    if (match.isPersonToMove && !match.isBlank && this.#aids.ponders(this.#levelOf(match.lineup))) {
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

  /** The first release kept one game, with the settings, under a name of its own. */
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
    this.#abandonedId = this.#match.id || this.#abandonedId;
    this.#shelf.open(Match.begin(this.#site.rules, this.#form.chosen));
    this.open();
  }

  /** @param {Match} match */
  #reopen(match) {
    this.#abandonedId = "";
    this.#shelf.open(match);
    this.open();
  }

  #undo() {
    const [undone, abandoned] = [this.#match.undone(), this.#shelf.find(this.#abandonedId)];
    if (undone) this.#change(undone);
    else if (abandoned) this.#reopen(abandoned);
  }

  /** @param {number} move */
  #pick(move) {
    const { game, isPersonToMove } = this.#match;
    if (!isPersonToMove) return;
    if (game.state.legalMoves().includes(move)) this.#change(this.#match.play(move));
    else setText(find("#play-status span"), sentences([objection(game.state, move)]));
  }

  /** @param {Match} match */
  #change(match) {
    if (!match.isBlank) this.#abandonedId = "";
    this.#shelf.update(match);
    if (match.isBlank) this.#form.choose(match.lineup);
    this.open();
  }

  /** On a phone the board is above the lists, and out of sight. */
  #showBoard() {
    this.root.scrollIntoView();
    this.root.focus({ preventScroll: true });
  }

  #show() {
    const { game, lineup, isPersonToMove, isBlank } = this.#match;
    const { state, moves } = game;
    this.#board.show({ state, last: moves.at(-1), isOpen: isPersonToMove });
    all("#play .seat").forEach((seat, side) => {
      setText(find("b", seat), playerName(lineup, side));
      setText(find("small", seat), counted(COUNT[state.won[side]], "board"));
      const isTurn = state.side === side && !state.isOver();
      seat.classList.toggle("turn", isTurn || state.result === X_WON + side);
      seat.classList.toggle("thinking", isTurn && this.#thinker !== undefined);
    });
    const [headline, detail] = this.#status();
    setText(find("#play-status strong"), headline);
    setText(find("#play-status span"), detail);
    find("#welcome").hidden = !isBlank;
    setEnabled("#undo", Boolean(this.#match.undone() ?? this.#shelf.find(this.#abandonedId)));
    setEnabled("#review", moves.length > 0);
    find("#new-game").classList.toggle("primary", state.isOver());
    this.#moves.show(GameTree.of(game), moves);
    this.#showChoices();
    this.#showRecent();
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
    if (this.#thinker) return [`${name} is thinking`, last];
    return [`${name} cannot move`, "Random or a second player can take over."];
  }

  #showChoices() {
    const { game, lineup, isBlank } = this.#match;
    const { chosen } = this.#form;
    const isSwap =
      chosen.level === lineup.level &&
      [0, 1].every((side) => isPerson(chosen, side) !== isPerson(lineup, side));
    this.#aids.offerTo([lineup, chosen].map((one) => this.#levelOf(one)));
    setText(find("#lineup h2"), isBlank ? "This game" : "Next game");
    find("#apply").hidden = isBlank || isSameLineup(chosen, lineup);
    find("#hand-over").hidden = game.state.isOver();
    setText(find("#hand-over"), isSwap ? "Swap sides now" : "Use in this game");
  }

  #showRecent() {
    const rows = this.#shelf.all.map((match) => {
      const { state, moves } = match.game;
      const result = state.isOver() ? matchEnding(match)[0] : "Unfinished";
      return {
        item: match,
        title: matchTitle(match),
        detail: `${result} · ${counted(moves.length, "move")}`,
        open: () => {
          this.#reopen(match);
          this.#showBoard();
        },
        analyse: () => this.#onReview(match),
      };
    });
    showRecent(find("#recent-games"), rows, this.#match.id);
  }
}
