// Let a long search share its thread.

const LISTEN_MS = 25;

/** Return a function that runs `action`, but does nothing if it is called again too soon. */
export function every(/** @type {number} */ milliseconds, /** @type {() => unknown} */ action) {
  let last = performance.now();
  return () => {
    if (performance.now() - last < milliseconds) return undefined;
    last = performance.now();
    return action();
  };
}

/** Return a function to await between batches, which now and then lets messages and timers in. */
export const listener = () => every(LISTEN_MS, takeMessages);

// Awaiting the net lets nothing in, and a timer would idle for 4 ms.
function takeMessages() {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resume) => {
    port1.onmessage = () => resume(port1.close()); // an open port would keep Node from ending
    port2.postMessage(null);
  });
}
