// Run an ONNX file in ONNX Runtime 1.15, on the encoded positions that standard input gives.

const { readFileSync } = require("node:fs");

globalThis.fetch = undefined; // or this release would try to fetch its own files by their paths
const ort = require("oldest-onnxruntime");

ort.env.wasm.numThreads = 1;
const codes = JSON.parse(readFileSync(0, "utf8"));
const position = new ort.Tensor(BigInt64Array.from(codes.flat(), BigInt), [codes.length, 10]);
ort.InferenceSession.create(readFileSync(process.argv[2]))
  .then((session) => session.run({ position }))
  .then(({ policy_logits, wdl }) => {
    console.log(JSON.stringify([[...policy_logits.data], [...wdl.data]]));
  });
