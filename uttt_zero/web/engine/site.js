// The site's manifest, which `uttt-zero export` writes, and the files that it names.

import { loadRules } from "../game/rules.js";

/** @import { Calibration } from "./calibration.js" */
/** @typedef {{games?: number, init?: Origin}} Origin `init` is the origin of the run's first net */
/** @typedef {{url: string, bytes: number}} Download */
/**
 * @typedef {object} Settings
 * @property {import("../game/rules.js").Rules} rules
 * @property {number} weights
 * @property {Origin} origin
 * @property {import("./search.js").SearchSettings} search
 * @property {Calibration["forecast"]} forecast
 * @property {Calibration["drawCalibration"]} drawCalibration
 * @property {import("./levels.js").Level[]} levels
 * @property {import("./analysis.js").Mark[]} marks
 */
/**
 * `script` and `binary` are ONNX Runtime's, and null for a net with a kernel of its own.
 * `book` maps the names of the moves so far to the name of the reply.
 * @typedef {Settings & {net: Download, files: string[], book: Record<string, string> | null}
 *   & ({script: string, binary: Download} | {script: null, binary: null})} Site
 */

/** @param {string} url relative to the site's folder */
export const resolve = (url) => new URL(url, new URL("..", import.meta.url)).href;

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/**
 * Run one step of loading, and name it if it fails.
 * @template T
 * @param {string} what
 * @param {() => Promise<T>} step
 */
export async function loading(what, step) {
  try {
    return await step();
  } catch (error) {
    throw new Error(`${what} could not be loaded: ${messageOf(error)}`);
  }
}

/** @param {string} url @param {(bytes: number) => void} onChunk */
export function download(url, onChunk = () => {}) {
  return loading(url, async () => {
    const response = await fetch(resolve(url), { cache: "no-cache" });
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const counter = new TransformStream({
      transform(chunk, stream) {
        onChunk(chunk.length);
        stream.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(counter)).arrayBuffer();
  });
}

/** Load the rules, and return the core's code, from which a search can be started too. */
export async function loadCore() {
  const code = await download("engine.wasm");
  await loading("engine.wasm", () => loadRules(code));
  return code;
}

/** Register the service worker. That needs HTTPS or localhost; other pages still work online. */
export function keepOffline() {
  navigator.serviceWorker
    ?.register(resolve("service-worker.js"))
    .catch((error) => console.warn(`The page will not work offline: ${messageOf(error)}`));
}

/** @returns {Promise<Site>} */
export async function loadSite() {
  const [content] = await Promise.all([download("site.json"), loadCore()]);
  return loading("site.json", () => new Response(content).json());
}
