// The review of the main line: its progress, its graph, and each side's mistakes by cost.

import { all, find, html, resize, setText } from "./dom.js";
import { drawGraph, positionAt } from "./graph.js";
import { bestOf, costOf, markName, moveLabel, slipText } from "./words.js";

/** @import { NumberedSlip, Review } from "../game/review.js" */

export class Summary {
  #root = find("#summary");
  #graph = find("#graph");
  #onSlip;
  /** @type {number[]} */
  #moves = [];

  /**
   * @param {(path: number[]) => void} onPoint is called when a point of the graph is picked
   * @param {(path: number[]) => void} onSlip
   */
  constructor(onPoint, onSlip) {
    this.#onSlip = onSlip;
    /** @param {PointerEvent} event */
    const follow = (event) => {
      const shown = positionAt(this.#graph, event, this.#moves.length);
      onPoint(this.#moves.slice(0, shown));
    };
    // A finger may be about to scroll, and is followed only once it slides sideways or lifts.
    this.#graph.onpointerdown = (event) => this.#graph.setPointerCapture(event.pointerId);
    this.#graph.onpointerup = (event) => event.button === 0 && follow(event);
    this.#graph.onpointermove = (event) => {
      if (event.buttons === 1 && Math.abs(event.movementX) > Math.abs(event.movementY))
        follow(event);
    };
  }

  /** @param {import("../game/study.js").Study} study @param {Review} review @param {boolean} isBusy */
  show({ tree, branchPoint, isInVariation, source }, review, isBusy) {
    const game = tree.main;
    this.#moves = game.moves;
    this.#root.hidden = game.moves.length === 0;
    const chances = game.states.map((state) => review.verdict(state)?.chances);
    const judged = game.moves.filter((_, i) => chances[i] && chances[i + 1]).length;
    const isDone = judged === game.moves.length;
    const progress = `${judged} of ${game.moves.length} moves`;
    setText(find("#review-state"), isDone ? "" : `${isBusy ? "" : "Stopped at "}${progress}`);
    const bar = find("#review-progress");
    Object.assign(bar, { max: Math.max(1, game.moves.length), value: judged, hidden: isDone });
    const slips = review.slips(game);
    find("#cost-note").hidden = slips.length === 0;
    drawGraph(this.#graph, chances, slips, branchPoint);
    all(".tally", this.#root).forEach((tally, side) => {
      const own = slips.filter((slip) => slip.side === side);
      setText(find("h3 span", tally), source?.players[side] ?? "");
      for (const count of all(".counts [data-mark]", tally)) {
        const name = String(count.dataset.mark);
        const found = own.filter(({ mark }) => mark === name).length;
        setText(find("span", count), markName(name, found));
        setText(find("b", count), String(found));
        count.classList.toggle("none", found === 0);
      }
      this.#showSlips(find("ol", tally), own, isInVariation ? -1 : branchPoint);
    });
  }

  /** @param {HTMLElement} list @param {NumberedSlip[]} slips @param {number} shown */
  #showSlips(list, slips, shown) {
    const parts = () => ["b", "em", "small"].map((tag) => html(tag));
    const items = resize(list, slips.length, () =>
      html("li", {}, html("button", { class: "plain", type: "button" }, ...parts())),
    );
    slips.forEach((slip, rank) => {
      const { number, move, mark } = slip;
      const button = find("button", items[rank]);
      const texts = [moveLabel(number, move, mark), `−${costOf(slip)}`, bestOf(slip)];
      texts.forEach((text, part) => {
        setText(button.children[part], text);
      });
      button.dataset.mark = mark;
      button.ariaCurrent = number === shown ? "step" : null;
      button.ariaLabel = `${moveLabel(number, move)}. ${slipText(slip)}`;
      button.onclick = () => this.#onSlip(this.#moves.slice(0, number));
    });
  }
}
