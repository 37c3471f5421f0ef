// The Web Worker that thinks. Each message from the page ends whatever it was thinking about.

import { State } from "../game/rules.js";
import { analysisOf } from "./analysis.js";
import { chooseMove } from "./levels.js";
import { loadNet } from "./net.js";
import { every, listener } from "./pacing.js";
import { Search } from "./search.js";
import { loadCore, messageOf } from "./site.js";

/** @import { Reply, Request } from "./client.js" */
/** @import { Site } from "./site.js" */

const REPORT_MS = 200;
// This limit leaves room in the tree for the move's own search, and lets an idle page rest.
const PONDERING = { simulations: 150_000, seconds: 20 };

/** @param {Reply} reply */
const send = (reply) => postMessage(reply);

/** @type {{net: import("./search.js").Net, search: Search, site: Site}} */
let engine;
let newest = 0;
let queue = Promise.resolve();

self.onmessage = (/** @type {MessageEvent<Request>} */ { data: request }) => {
  newest = request.id;
  queue = queue
    .then(() => answer(request))
    .catch((error) => send({ kind: "failed", message: messageOf(error) }));
};

/** @param {Request} request */
async function answer(request) {
  const { id } = request;
  if (request.kind === "load") {
    const { site } = request;
    const onProgress = (/** @type {number} */ share) => send({ kind: "loading", share });
    const [core, net] = await Promise.all([loadCore(), loadNet(site, onProgress)]);
    engine = { net, search: await Search.open(core, net, site.search), site };
    send({ kind: "ready" });
    return;
  }
  if (request.kind === "stop" || id !== newest || !engine) return;
  const state = Object.assign(new State(), request.state);
  const listen = listener();
  const mayGoOn = async () => {
    await listen();
    return id === newest;
  };
  if (request.kind === "move") {
    send({ kind: "answer", id, value: await chooseMove(request.level, state, engine, mayGoOn) });
    return;
  }
  const { search, site } = engine;
  if (request.kind === "ponder") {
    await search.think(state, PONDERING, mayGoOn);
    return;
  }
  if (request.budget.isFresh) search.forget();
  const analysis = () => analysisOf(search, site);
  const report = every(REPORT_MS, () => send({ kind: "interim", id, value: analysis() }));
  await search.think(state, { ...request.budget, studies: true }, () => {
    report();
    return mayGoOn();
  });
  send({ kind: "answer", id, value: analysis() });
}
