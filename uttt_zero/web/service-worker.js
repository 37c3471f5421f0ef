// Keep one whole copy of the site, for when the network fails or stalls. While it works, the
// network answers: `uttt-zero serve` puts one net after another at the same address.

/** @type {any} */
const worker = self;
const HOME = worker.registration.scope;
const CACHE = `uttt-zero ${HOME}`; // a host may have several sites
const STALL_MS = 3000; // without a byte
/** Once one request of a page has failed, the others do not each wait for the network in turn. */
let isDown = false;

worker.addEventListener("install", (/** @type {any} */ event) => event.waitUntil(keepSite()));
worker.addEventListener("fetch", (/** @type {any} */ event) => {
  if (event.request.method === "GET") event.respondWith(answer(event.request));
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

/** @param {Request} request */
async function answer(request) {
  const [url] = request.url.split(/[?#]/);
  const options = { cacheName: CACHE, ignoreVary: true };
  const kept = await caches.match(url === HOME ? `${HOME}index.html` : url, options);
  if (!kept) return fetch(request);
  if (request.mode === "navigate") isDown = false;
  const fresh = isDown ? null : await wholeAnswer(request);
  isDown ||= !fresh;
  // Rebuild the response: browsers refuse a redirected page, and some hosts redirect index.html.
  return fresh ?? new Response(kept.body, kept);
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
