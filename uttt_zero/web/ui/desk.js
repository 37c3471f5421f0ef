// The desk holds the study that is being analysed. A study that is replaced stays on the shelf.

import { GameTree } from "../game/game-tree.js";
import { readLink } from "../game/link.js";
import { attempt } from "../game/notation.js";
import { State } from "../game/rules.js";
import { Study } from "../game/study.js";
import { ownLinks } from "./address.js";
import { Shelf } from "./shelf.js";
import { tabStore } from "./storage.js";
import { matchTitle, playerNames } from "./words.js";

const MOST_STUDIES = 20;

export class Desk {
  #rules;
  #entry;
  /** The history lags behind quick steps, so after a reload the tab's own place counts. */
  #isReloading = performance.getEntriesByType("navigation")[0]?.toJSON().type === "reload";

  /** @param {import("../game/rules.js").Rules} rules */
  constructor(rules) {
    this.#rules = rules;
    queueMicrotask(() => {
      this.#isReloading = false;
    });
    this.blank = new Study(new GameTree(new State(rules)));
    const revive = (/** @type {any} */ stored) => Study.revive(stored, rules);
    this.shelf = new Shelf(`study ${rules}`, MOST_STUDIES, revive, () => this.blank);
    this.#entry = `place ${rules}`;
    const place = tabStore.recall(this.#entry, ({ path, time }) => ({ path: [...path], time }));
    if (place) this.shelf.update(this.study.at(place.path));
    /** The time at which the study was last looked at. */
    this.time = Number(place?.time ?? this.shelf.used);
  }

  get study() {
    return this.shelf.held;
  }

  /** Every study, the one on the desk first. */
  get #studies() {
    return [this.study, ...this.shelf.all];
  }

  /** Take up another tab's changes, and return whether there were any. */
  follow() {
    const { path } = this.study;
    if (!this.shelf.follow()) return false;
    this.shelf.update(this.study.at(path));
    return true;
  }

  /**
   * Open what was read. A link of the page's own opens in the analysis that it came from, if that
   * is kept here: the one whose line has grown least since.
   * @param {import("../game/link.js").Salvage} found
   */
  takeFound({ study, isOwn }) {
    const homes = this.#studies.flatMap(
      (one) => (isOwn && !study.isBlank && one.atLink(study)) || [],
    );
    const growth = (/** @type {Study} */ one) =>
      Math.abs(one.line.state.ply - study.line.state.ply);
    this.take(homes.sort((a, b) => growth(a) - growth(b))[0] ?? study);
  }

  /** Record a step or an edit. @param {Study} study */
  update(study) {
    this.shelf.update(study);
    this.#keepPlace();
  }

  /** Open a study, or its copy on the shelf if it has one. @param {Study} study */
  take(study) {
    const id = study.id || this.#studies.find(({ key }) => key === study.key)?.id;
    this.shelf.open(study.withId(id ?? ""));
    this.#keepPlace();
  }

  /**
   * Open a game, with the variations of its earlier analysis.
   * @param {import("../game/match.js").Match} match
   */
  takeMatch(match) {
    const players = [0, 1].map((side) => playerNames(match, side));
    const source = { match: match.id, title: matchTitle(match), players };
    const isOfMatch = (/** @type {Study} */ one) => match.id && one.source?.match === match.id;
    const earlier = this.#studies.find(isOfMatch);
    const resumed = attempt(() => earlier?.following(match.game.moves, source));
    const isResumed = resumed instanceof Study;
    this.take((isResumed && earlier) || new Study(GameTree.of(match.game), undefined, source));
    if (isResumed) this.update(resumed.withId(this.study.id));
  }

  /**
   * Open the study that a history entry names, and return whether that position is still kept.
   * @param {any} state the history entry's state
   */
  resume(state) {
    if (typeof state?.start === "string") {
      // The first release wrote its history entries in this form.
      const { study } = readLink(state.start, this.#rules);
      this.take(study.step(state.shown));
      return true;
    }
    // If the address changes while a reload is under way, Chromium loads the old one without state.
    if (!state && this.#isReloading) return ownLinks().includes(location.href);
    if (typeof state?.study !== "string") return false;
    const isHeld = state.study === this.study.id;
    if (isHeld && this.#isReloading) return true;
    const kept = isHeld ? this.study : state.study ? this.shelf.find(state.study) : this.blank;
    const study = kept?.at(state.path);
    if (!study || study.path.length < state.path.length) return false;
    this.take(study);
    return true;
  }

  #keepPlace() {
    this.time = Date.now();
    tabStore.keep(this.#entry, { path: this.study.path, time: this.time });
  }
}
