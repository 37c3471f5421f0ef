// Keep one whole copy of the site, for when the network fails or stalls. While it works, the
// network answers: `uttt-zero serve` puts one net after another at the same address.

/** @type {any} */
const worker = self;
const HOME = worker.registration.scope;
const CACHE = `uttt-zero ${HOME}`; // a host may have several sites
const STALL_MS = 3000; // without a byte
/**
 * A page never mixes two exports. Once one of its files has come from the copy, all do. Once the
 * network has given one that differs from the copy's, none does.
 * @typedef {{source?: "copy" | "network"}} Visit
 * @type {Map<string, Visit>} by the id of the page, and of its worker
 */
const visits = new Map();

worker.addEventListener("install", (/** @type {any} */ event) => event.waitUntil(keepSite()));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  const { request, clientId, resultingClientId } = event;
  const visit = (request.mode !== "navigate" && visits.get(clientId)) || {};
  visits.set(resultingClientId || clientId, visit);
  if (request.method === "GET") event.respondWith(answer(event, visit));
});

async function keepSite() {
  const fresh = (/** @type {string} */ url) => new Request(url, { cache: "no-cache" });
  /** @type {import("./engine/site.js").Site} */
  const { files, script, binary } = await (await fetch(fresh("site.json"))).json();
  const names = ["site.json", ...files, ...(script ? [script, binary.url] : [])];
  const urls = new Set(names.map((name) => new URL(name, HOME).href));
  const cache = await caches.open(CACHE);
  await cache.addAll([...urls].map(fresh)); // all or none
  for (const old of await cache.keys()) if (!urls.has(old.url)) await cache.delete(old);
  await worker.skipWaiting();
}

/** @param {any} event @param {Visit} visit */
async function answer(event, visit) {
  const { request } = event;
  const [url] = request.url.split(/[?#]/);
  const options = { cacheName: CACHE, ignoreVary: true };
  const kept = await caches.match(url === HOME ? `${HOME}index.html` : url, options);
  if (!kept) return fetch(request);
  const fresh = visit.source ? null : await wholeAnswer(request);
  if (fresh?.ok && (await differ(fresh, kept)) && !visit.source) {
    visit.source = "network";
    event.waitUntil(keepSite()); // the copy may have been made in the middle of an upload
  }
  if (!fresh) visit.source ??= "copy";
  if (visit.source !== "copy") return fresh ?? fetch(request);
  // Rebuild the response: browsers refuse a redirected page, and some hosts redirect index.html.
  return new Response(kept.body, kept);
}

/** @param {Response[]} responses */
async function differ(...responses) {
  const buffers = await Promise.all(responses.map((response) => response.clone().arrayBuffer()));
  const [one, other] = buffers.map((buffer) => new Uint8Array(buffer));
  return one.length !== other.length || one.some((byte, i) => byte !== other[i]);
}

/**
 * Return the network's answer once all of it has come, or null if it fails or stalls.
 * @param {Request} request @returns {Promise<Response | null>}
 */
async function wholeAnswer(request) {
  /** @template T @param {Promise<T>} step @returns {Promise<T>} */
  const inTime = (step) =>
    Promise.race([step, new Promise((_, reject) => setTimeout(reject, STALL_MS))]);
  try {
    const response = await inTime(fetch(request));
    if (response.status >= 500 || [408, 429].includes(response.status)) return null;
    const reader = response.clone().body?.getReader();
    while (reader && !(await inTime(reader.read())).done);
    return response;
  } catch {
    return null;
  }
}
