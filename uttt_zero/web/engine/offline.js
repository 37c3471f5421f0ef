// Ask the browser to keep the site for use offline.

import { messageOf, resolve } from "./site.js";

/** Register the service worker. That needs HTTPS or localhost; other pages still work online. */
export function keepOffline() {
  navigator.serviceWorker
    ?.register(resolve("service-worker.js"))
    .catch((error) => console.warn(`The page will not work offline: ${messageOf(error)}`));
}
