// The About view's pictures, and its facts about this site's net.

import { parsePosition } from "../game/parsing.js";
import { Board } from "./board.js";
import { all, find } from "./dom.js";
import { counted } from "./words.js";

/** @param {import("../engine/site.js").Site} site */
export function fillAbout({ rules, weights, origin }) {
  for (const picture of all("#about [data-moves]")) {
    new Board(picture).show(parsePosition(String(picture.dataset.moves), rules), true);
  }
  for (const text of all("#about [data-rules]")) text.hidden = text.dataset.rules !== rules;
  const games = origin.games ? `, and learned from ${counted(origin.games, "game")}` : "";
  find("#net-facts").textContent = `This net has ${counted(weights, "weight")}${games}.`;
}
