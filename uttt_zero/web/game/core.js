// The engine's core: the Python package's own rules, search and solver, as WebAssembly.
// `export/engine_wasm.py` lists its functions, which work on arrays at fixed addresses.

const PAGE_BYTES = 65_536;

/** @typedef {Record<string, Int32Array>} Fields a record's fields, as typed arrays of any kind */
/**
 * @typedef {object} Core
 * @property {Record<string, (...numbers: number[]) => number>} run
 * @property {(record: string, index?: number) => Fields} view of a record, or of a node
 * @property {ArrayBuffer} buffer
 */

/**
 * Start an instance. Unless it `searches`, it has memory only for the rules.
 * @param {BufferSource} code @param {boolean} searches @returns {Promise<Core>}
 */
export async function openCore(code, searches) {
  const module = await WebAssembly.compile(code);
  const [section] = WebAssembly.Module.customSections(module, "layout");
  const { sizes, ...layout } = JSON.parse(new TextDecoder().decode(section));
  const pages = Math.ceil((searches ? sizes.end : sizes.stack + PAGE_BYTES) / PAGE_BYTES);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const stack = new WebAssembly.Global({ value: "i32", mutable: true }, sizes.stack);
  const env = { __linear_memory: memory, __stack_pointer: stack };
  /** @type {any} */
  const { exports } = await WebAssembly.instantiate(module, { env });
  /** @type {Core["view"]} */
  const view = (record, index = 0) =>
    Object.fromEntries(
      Object.entries(layout[record]).map(([name, [type, address, length]]) => {
        const TypedArray = /** @type {any} */ (globalThis)[`${type}Array`];
        return [name, new TypedArray(memory.buffer, address + index * sizes.node, length)];
      }),
    );
  return { run: exports, view, buffer: memory.buffer };
}
