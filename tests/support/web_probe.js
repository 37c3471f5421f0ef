// Runs in the page, and answers Python's questions about the page's own modules.
(async () => {
  const files = `game/rules game/notation game/parsing game/link engine/search engine/levels
    engine/analysis engine/site engine/net`;
  const modules = await Promise.all(files.split(/\s+/).map((file) => import(`./${file}.js`)));
  const web = Object.assign({}, ...modules);
  const site = await web.loadSite();
  const net = await web.loadNet(site);
  const code = await web.loadCore();
  const search = await web.Search.open(code, net, site.search);
  const stateOf = (text, rules = "standard") => web.parsePosition(text, rules).state;
  const codeOf = (state) => [...state.encode()];

  globalThis.probe = {
    describe: ([text, rules]) =>
      web.parsePosition(text, rules).states.map((state) => {
        const again = stateOf(web.digitsOf(state), rules);
        const isDead = [state, again].map((one) => one.result === 0 && one.isDead());
        return [web.digitsOf(state), state.legalMoves(), codeOf(again), isDead];
      }),
    parse([text, rules, notation]) {
      try {
        const { game, notes } = web.readOne(text, rules, notation);
        return [web.digitsOf(game.state), notes, ""];
      } catch (error) {
        if (error instanceof web.InputError) return [null, [], error.message];
        throw error;
      }
    },
    async predict(texts) {
      const { logits, wdl } = await net(Int32Array.from(texts.flatMap((t) => codeOf(stateOf(t)))));
      return [[...logits.slice(0, 81 * texts.length)], [...wdl.slice(0, 3 * texts.length)]];
    },
    async analyse([text, rules, simulations]) {
      search.forget();
      await search.think(stateOf(text, rules), { simulations, studies: true });
      return web.analysisOf(search, site, true);
    },
    move([text, name]) {
      const level = site.levels.find((one) => one.name === name);
      return web.chooseMove(level, stateOf(text), { net, search });
    },
    // Play on with a net of whole numbers, and return the bytes of the tree after each move.
    async trees([text, rules, simulations, turns]) {
      const made = (codes) => {
        const rows = Array.from({ length: codes.length / 10 }, (_, row) =>
          codes.subarray(10 * row, 10 * row + 10).reduce((sum, one, i) => sum + one * (i + 1), 0),
        );
        const logits = rows.flatMap((sum) => web.NAMES.map((_, i) => ((sum * (i + 7)) % 101) / 16));
        const wdl = rows.flatMap((sum) => [(sum % 31) / 64, 0.25, 0.75 - (sum % 31) / 64]);
        return { logits: Float32Array.from(logits), wdl: Float32Array.from(wdl) };
      };
      const [own, trees] = [await web.Search.open(code, made, site.search), []];
      for (let state = stateOf(text, rules); trees.length < turns && !state.isOver(); ) {
        state = state.after(await own.think(state, { simulations, studies: true }));
        const start = own.core.view("nodes").prior.byteOffset;
        const bytes = new Uint8Array(own.core.buffer, start, 32 * own.control.free[0]);
        trees.push(btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")));
      }
      return trees;
    },
  };
})();
