// Any exported net, on onnxruntime-web: WASM with SIMD, on one thread.

import { CODE_LENGTH } from "../game/rules.js";
import { MOST_LEAVES } from "./search.js";

/**
 * @param {typeof import("onnxruntime-common")} ort
 * @param {ArrayBuffer} binary the runtime's WebAssembly
 * @param {ArrayBuffer} model
 * @returns {Promise<import("./search.js").Net>}
 */
export async function openOnnx(ort, binary, model) {
  // More threads would need headers that a static host may not send.
  Object.assign(ort.env.wasm, { wasmBinary: binary, numThreads: 1 });
  const session = await ort.InferenceSession.create(model);

  /** @param {Int16Array | Int32Array} codes */
  async function net(codes) {
    // Making a BigInt for each would be slow: write the low halves of little-endian integers.
    const halves = new Int32Array(2 * codes.length);
    for (let i = 0; i < codes.length; i++) halves[2 * i] = codes[i];
    const shape = [codes.length / CODE_LENGTH, CODE_LENGTH];
    const position = new ort.Tensor("int64", new BigInt64Array(halves.buffer), shape);
    const { policy_logits, wdl } = await session.run({ position });
    return {
      logits: /** @type {Float32Array} */ (policy_logits.data),
      wdl: /** @type {Float32Array} */ (wdl.data),
    };
  }
  await net(new Int32Array(MOST_LEAVES * CODE_LENGTH)); // the first call is slow
  return net;
}
