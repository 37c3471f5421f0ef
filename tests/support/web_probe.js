// Runs in the page, and answers Python's questions about the page's own modules.
(async () => {
  const files = `game/rules game/encoding game/notation game/parsing game/link search/search
    search/alphabeta search/levels search/analysis engine/site engine/net`;
  const modules = await Promise.all(files.split(/\s+/).map((file) => import(`./${file}.js`)));
  const web = Object.assign({}, ...modules);
  const site = await web.loadSite();
  const net = await web.loadNet(site);
  const search = new web.Search(net, site.search);
  const stateOf = (text, rules = "standard") => web.parsePosition(text, rules).state;
  const codeOf = (state) => [...web.encode(state, new Int32Array(10))];

  globalThis.probe = {
    describe: ([text, rules]) =>
      web.parsePosition(text, rules).states.map((state) => {
        const again = stateOf(web.digitsOf(state), rules);
        const isDead = [state, again].map((one) => one.result === 0 && one.isDead());
        return [
          web.digitsOf(state),
          state.legalMoves(),
          codeOf(again),
          isDead,
          again.canWinAtOnce(),
        ];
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
      await search.study(stateOf(text, rules), { simulations });
      return web.analysisOf(search, site);
    },
    move([text, name]) {
      const level = site.levels.find((one) => one.name === name);
      return web.chooseMove(level, stateOf(text), { net, search });
    },
    solveLate(nodes) {
      const solver = new web.AlphaBeta();
      return [solver.solve(stateOf(""), [-1, 1], nodes, performance.now()), solver.nodes];
    },
    forget: () => search.forget(),
  };
})();
