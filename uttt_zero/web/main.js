// Start the engine and the views, and show the view that the address names.

import { Engine } from "./engine/client.js";
import { keepOffline, loadSite } from "./engine/site.js";
import { Draft } from "./game/draft.js";
import { GameTree } from "./game/game-tree.js";
import { digitsOf } from "./game/notation.js";
import { Study } from "./game/study.js";
import { fillAbout } from "./ui/about.js";
import { AnalysisView } from "./ui/analysis.js";
import { Desk } from "./ui/desk.js";
import { find } from "./ui/dom.js";
import { EditorView } from "./ui/editor.js";
import { PlayView } from "./ui/play.js";
import { ignoreHeldEnter, ignoreStrayClicks, onPress } from "./ui/presses.js";
import { Router } from "./ui/router.js";
import { startTheme } from "./ui/theme.js";

export async function start() {
  startTheme();
  ignoreHeldEnter();
  ignoreStrayClicks();
  const site = await loadSite();
  const engine = new Engine(site, (news) => {
    find("#loading").hidden = news.kind !== "loading";
    if (news.kind === "loading") find("#progress").setAttribute("value", String(news.share));
    if (news.kind === "ready") keepOffline();
    if (news.kind === "failed") {
      const textContent = `The AI is not available. ${news.message}. Reload to try again.`;
      Object.assign(find("#failure"), { textContent, hidden: false });
      router.refresh();
    }
  });

  const desk = new Desk(site.rules);
  /** @param {() => void} take puts a study on the desk */
  const analyse = (take) => router.go("#analysis", take);
  /** @param {Draft} draft the marks of a link that was cut short */
  const edit = (draft) => {
    editor.take(draft);
    router.replace("#editor");
  };
  const play = new PlayView(site, engine, (match) => analyse(() => desk.takeMatch(match)));
  const analysis = new AnalysisView(site, engine, desk, { analyse, edit });
  const editor = new EditorView(site.rules, (state) =>
    analyse(() => desk.take(new Study(new GameTree(state)))),
  );
  onPress("#set-up", () =>
    router.go("#editor", () => editor.resume(Draft.of(digitsOf(desk.study.state), site.rules))),
  );
  fillAbout(site);

  // A link to Analyse opens the game just played, unless something has been analysed since.
  const router = new Router([play, analysis, editor, { root: find("#about") }], (name) => {
    const { match, time } = play.lastPlayed;
    if (name !== "#analysis" || !match || time <= desk.time) return;
    desk.takeMatch(match.hasBegun ? match : match.whole);
  });
  router.start();
}
