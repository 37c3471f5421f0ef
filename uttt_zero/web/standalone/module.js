// The entry point of `export to=js`. `types.d.ts` describes it.

import { analysisOf, finalAnalysis } from "../engine/analysis.js";
import { openKernel } from "../engine/kernel.js";
import { chooseMove } from "../engine/levels.js";
import { every, listener } from "../engine/pacing.js";
import { Search } from "../engine/search.js";
import { InputError } from "../game/notation.js";
import { readOne } from "../game/parsing.js";
import { loadRules } from "../game/rules.js";
import { CORE, NET, SETTINGS } from "./embedded.js";
import { moveAt, moveName, positionOf, stateOf } from "./position.js";
import { reportOf } from "./report.js";

/** @import * as Api from "./types.js" */

const SIMULATIONS = 20_000;
const REPORT_MS = 200;
const NOTATIONS =
  "auto index board-cell board-cell-0 row-col openspiel letter-cell utn utn-0 utn-rows".split(" ");

/** @type {typeof Api.open} */
async function open() {
  const [core, file] = [CORE, NET].map((text) =>
    Uint8Array.from(atob(text), (c) => c.charCodeAt(0)),
  );
  const [net] = await Promise.all([openKernel(file), loadRules(core)]);
  const search = await Search.open(core, net, SETTINGS.search);
  const inTurn = queue();
  return {
    rules: SETTINGS.rules,
    levels: SETTINGS.levels.map(({ name }) => name),

    position(text = "", notation = "auto") {
      if (typeof text !== "string") throw new InputError("give a text, or play() a list of moves");
      if (!NOTATIONS.includes(notation)) refuse("notation", notation, NOTATIONS.join(", "));
      const { game, notes } = readOne(text, SETTINGS.rules, notation);
      return positionOf(game, notes);
    },

    async bestMove(position, options = {}) {
      const [state, { signal, ...limits }] = [stateOf(position), checked(options)];
      const level = levelOf(limits);
      if (position.result) throw new InputError("the game is over");
      return inTurn(signal, (mayGoOn) => chooseMove(level, state, { net, search }, mayGoOn));
    },

    async analyse(position, options = {}) {
      const [state, { signal, onProgress, ...limits }] = [stateOf(position), checked(options)];
      const budget = budgetOf(limits);
      if (position.result) return reportOf(position, finalAnalysis(state));
      const report = () => reportOf(position, analysisOf(search, SETTINGS));
      return inTurn(signal, async (mayGoOn) => {
        const tell = every(REPORT_MS, () => onProgress?.(report()));
        search.forget(); // so that the answer does not depend on what came before
        await search.think(state, { ...budget, studies: true }, () => {
          tell();
          return mayGoOn();
        });
        return reportOf(position, analysisOf(search, SETTINGS, true));
      });
    },
  };
}

/** Return a function that runs tasks one after another, because they share one search tree. */
function queue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  /**
   * @template T
   * @param {AbortSignal | undefined} signal
   * @param {(mayGoOn: () => Promise<boolean>) => Promise<T>} task
   */
  return (signal, task) => {
    const answer = last.then(async () => {
      signal?.throwIfAborted();
      const listen = listener();
      const value = await task(async () => {
        await listen();
        return !signal?.aborted;
      });
      signal?.throwIfAborted();
      return value;
    });
    last = answer.catch(() => {}); // the task's own caller gets the error
    return answer;
  };
}

/** @template T @param {T} options */
function checked(options) {
  if (typeof options !== "object" || !options) refuse("options", options, "such as {seconds: 1}");
  return options;
}

/** @param {Api.Budget & {level?: string}} options @returns {import("../engine/levels.js").Level} */
function levelOf({ level, ...limits }) {
  if (level === undefined) return { name: "", kind: "search", budget: budgetOf(limits) };
  const [other] = Object.keys(limits);
  if (other) throw new InputError(`a level takes no ${other}`);
  const names = SETTINGS.levels.map(({ name }) => name);
  return SETTINGS.levels[names.indexOf(level)] ?? refuse("level", level, names.join(", "));
}

/** @param {Api.Budget} limits */
function budgetOf({ simulations, seconds, ...others }) {
  const [other] = Object.keys(others);
  if (other) throw new InputError(`${other}: no such option`);
  if (simulations !== undefined && !(Number.isInteger(simulations) && simulations > 0)) {
    refuse("simulations", simulations, "a whole number above 0");
  }
  if (seconds !== undefined && !(Number.isFinite(seconds) && seconds > 0)) {
    refuse("seconds", seconds, "a finite number above 0");
  }
  return (simulations ?? seconds) ? { simulations, seconds } : { simulations: SIMULATIONS };
}

/** @param {string} name @param {unknown} value @param {string} wanted @returns {never} */
function refuse(name, value, wanted) {
  throw new InputError(
    `${name}=${typeof value === "string" ? `"${value}"` : value}: should be ${wanted}`,
  );
}

export { InputError, moveAt, moveName, open };
