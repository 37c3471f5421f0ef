"""A small compiler that turns a net's `forward` into a program for the CPU and for WebAssembly.

It reads best in this order, and `docs/compiler.md` gives the reasons behind it.

1. `graph` is the intermediate representation: a few kinds of operation on numbered scalars.
2. `front` traces a torch module into a graph, which `graph_file` stores with a checkpoint.
3. `passes` rewrite a graph to make it cheaper, or to compute its gradient.
4. `program` runs the passes, and has `assembler` lay their result out as an array of integers.
5. `back` has the kernels that interpret such an array, and the two machines that they run on.
6. `native` runs a program on this CPU, `autograd` hands it to torch, and `wasm_module` exports it.
"""
