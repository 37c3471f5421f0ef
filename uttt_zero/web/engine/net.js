// Download a site's net, and whatever runs it.

import { openKernel } from "./kernel.js";
import { openOnnx } from "./onnx.js";
import { download, loading, resolve } from "./site.js";

/**
 * @param {import("./site.js").Site} site
 * @param {(share: number) => void} onProgress
 * @returns {Promise<import("./search.js").Net>}
 */
export async function loadNet(site, onProgress = () => {}) {
  let received = 0;
  /** @param {number} bytes */
  const count = (bytes) => {
    received += bytes;
    onProgress(received / (site.net.bytes + (site.binary?.bytes ?? 0)));
  };
  if (site.script === null) {
    const file = await download(site.net.url, count);
    return loading("The net", () => openKernel(new Uint8Array(file)));
  }
  const [ort, binary, model] = await Promise.all([
    loading(site.script, () => import(resolve(site.script))),
    download(site.binary.url, count),
    download(site.net.url, count),
  ]);
  return loading("The net", () => openOnnx(ort, binary, model));
}
