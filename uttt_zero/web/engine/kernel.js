// A compiled net, on the WebAssembly that the export wrote for it.

import { CODE_LENGTH, MOVES } from "../game/rules.js";

const VERSIONS = [1, 2];

/**
 * Open a compiled net. Each answer lies in the kernel's memory, and is valid until the next call.
 * @param {Uint8Array<ArrayBuffer>} file
 * @returns {Promise<import("./search.js").Net>}
 */
export async function openKernel(file) {
  const parts = partsOf(file);
  if (!WebAssembly.validate(parts.simd))
    throw new Error("WebAssembly with SIMD is not available here");
  /** @type {any} */
  const kernel = (await WebAssembly.instantiate(parts.simd)).instance.exports;
  const { buffer } = kernel.memory;
  new Uint8Array(buffer).set(parts.weights, kernel.packed.value);
  kernel.unpack(kernel.packed.value);

  const capacity = kernel.capacity.value;
  const positions = new Int32Array(buffer, kernel.positions.value, capacity * CODE_LENGTH);
  const logits = new Float32Array(buffer, kernel.logits.value, capacity * MOVES);
  const wdl = new Float32Array(buffer, kernel.wdl.value, capacity * 3);
  return (codes) => {
    const count = codes.length / CODE_LENGTH;
    positions.set(codes);
    kernel.predict(count);
    for (let at = 0; at < 3 * count; at += 3) {
      const top = Math.max(wdl[at], wdl[at + 1], wdl[at + 2]);
      for (let i = at; i < at + 3; i++) wdl[i] = Math.exp(wdl[i] - top);
      const total = wdl[at] + wdl[at + 1] + wdl[at + 2];
      for (let i = at; i < at + 3; i++) wdl[i] /= total;
    }
    return { logits, wdl };
  };
}

/** Return the byte arrays of a safetensors file. @param {Uint8Array<ArrayBuffer>} file */
function partsOf(file) {
  const damaged = new Error("its file is damaged");
  if (file[8] !== "{".charCodeAt(0)) throw damaged;
  const start = 8 + new DataView(file.buffer, file.byteOffset).getUint32(0, true);
  if (start > file.length) throw damaged;
  const { __metadata__, ...entries } = JSON.parse(new TextDecoder().decode(file.slice(8, start)));
  const { version } = JSON.parse(__metadata__.uttt_zero);
  if (!VERSIONS.includes(version)) throw new Error(`its file has the unknown version ${version}`);
  /** @type {Record<string, Uint8Array<ArrayBuffer>>} */
  const parts = {};
  for (const [name, { data_offsets: ends }] of Object.entries(entries)) {
    if (start + ends[1] > file.length) throw damaged;
    parts[name] = file.subarray(start + ends[0], start + ends[1]);
  }
  return parts;
}
