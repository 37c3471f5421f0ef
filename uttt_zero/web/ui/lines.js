// What the search makes of the position on show: the chances, and the best lines.

import { DRAW, LOSS, UNPROVEN, WIN } from "../engine/analysis.js";
import { NAMES, SIDES } from "../game/notation.js";
import { all, find, html, resize, setText } from "./dom.js";
import { counted, ending, percentages, sentences, whereToPlay, worth } from "./words.js";

/** @import { State } from "../game/rules.js" */
/** @import { Analysis, Chances } from "../engine/analysis.js" */

const LINES_SHOWN = 4;
const MOVES_OF_A_LINE = 12;
const BY_SHARE =
  "The search's choice, then the rest by their share of the search. Proven losses come last.";
const DRAW_FIRST = "The proven draw comes first, as the rest look no better. They follow by share.";
/** The note on the order of a solved position's moves, for each result. */
const BY_PROOF = {
  [WIN]: "The quickest proven win comes first, and losses last. A move with no proof has no score.",
  [DRAW]: "A proven draw comes first, and losses last. A move with no proof has no score.",
  [LOSS]: "Every move loses. The one that holds out longest comes first.",
};

/** @param {Chances | undefined} chances */
export function showChances(chances) {
  const shares = chances && percentages(chances);
  const bars = all("#chances i");
  all("#chances b").forEach((label, outcome) => {
    setText(label, shares ? `${shares[outcome]}%` : "…");
    if (shares) bars[outcome].style.flexGrow = String(shares[outcome]);
  });
}

/** @param {State} state @param {Analysis | undefined} analysis @param {boolean} isBusy */
export function showStatus(state, analysis, isBusy) {
  const proven = analysis?.proof === UNPROVEN ? undefined : analysis?.lines[0];
  const proof = proven && sentences([worth(proven, state.side).full]);
  const [headline, detail] = state.isOver()
    ? ending(state)
    : [`${SIDES[state.side]} to move`, proof ?? whereToPlay(state)];
  setText(find("#analysis-status strong"), headline);
  setText(find("#analysis-status span"), detail);
  const effort = proven ? "Solved" : counted(analysis?.simulations ?? 0, "simulation");
  const unsolvedOrder = analysis?.lines[0]?.proof === DRAW ? DRAW_FIRST : BY_SHARE;
  const order = analysis && proven ? BY_PROOF[analysis.proof] : unsolvedOrder;
  find("#search").style.visibility = state.isOver() ? "hidden" : "";
  setText(find("#score-heading"), `${SIDES[state.side]}'s score`);
  setText(find("#effort"), effort);
  setText(find("#order"), order);
  find("#effort").classList.toggle("thinking", isBusy);
}

/** @param {State} state @param {Analysis | undefined} analysis @param {(move: number) => void} onPick */
export function showLines({ side }, analysis, onPick) {
  const isSolved = analysis?.proof !== UNPROVEN;
  const every = analysis?.lines ?? [];
  const lines = every.filter(({ chances }) => chances || isSolved).slice(0, LINES_SHOWN);
  const visits = every.reduce((sum, line) => sum + line.visits, 0);
  const parts = () => ["b", "em", "span", "small"].map((tag) => html(tag));
  const list = find("#lines");
  const hadFocus = list.contains(document.activeElement);
  const items = resize(list, lines.length, () =>
    html("li", {}, html("button", { class: "plain", type: "button" }, ...parts())),
  );
  // The list holds the focus while it has no line to give it to.
  if (hadFocus && !list.querySelector(":focus")) {
    (list.querySelector("button") ?? list).focus({ preventScroll: true });
  }
  setText(find("#share-heading"), isSolved ? "" : "Share");
  lines.forEach((line, rank) => {
    const [button, value] = [find("button", items[rank]), worth(line, side)];
    const [first, ...rest] = line.moves.slice(0, MOVES_OF_A_LINE).map((move) => NAMES[move]);
    const share = isSolved ? "" : percent(line.visits / Math.max(1, visits));
    [first, value.short, rest.join(" ") || value.full, share].forEach((text, part) => {
      setText(button.children[part], text);
    });
    const said = [
      `Play ${first}: ${value.full}`,
      share && `${share} of the search`,
      rest.join(" "),
    ];
    button.ariaLabel = said.filter(Boolean).join(". ");
    button.onclick = () => onPick(line.moves[0]);
  });
}

/**
 * Format a share as a percentage. A small one keeps a digit, so that it explains the order.
 * @param {number} share
 */
function percent(share) {
  if (share > 0.99 && share < 1) return ">99%";
  return `${share < 0.01 ? Number((100 * share).toPrecision(1)) : Math.round(100 * share)}%`;
}
