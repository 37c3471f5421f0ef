// Start the engine and the three views, and show the view that the address names.

import { Engine } from "./engine/client.js";
import { loadSite } from "./engine/site.js";
import { queryOf } from "./game/link.js";
import { fillAbout } from "./ui/about.js";
import { AnalysisView } from "./ui/analysis.js";
import { all, find, showBanner } from "./ui/dom.js";
import { PlayView } from "./ui/play.js";
import { startTheme } from "./ui/theme.js";

export async function start() {
  startTheme();
  const site = await loadSite();
  const engine = new Engine(site, (news) => {
    find("#loading").hidden = news.kind !== "loading";
    if (news.kind === "loading") find("#progress").setAttribute("value", String(news.share));
    if (news.kind === "failed") {
      showBanner("#failure", `The AI is not available. ${news.message}. Reload to try again.`);
      route();
    }
  });
  const analysis = new AnalysisView(site, engine);
  const play = new PlayView(site, engine, (game) => {
    history.pushState(null, "", `${queryOf({ game, shown: game.moves.length })}#analysis`);
    route();
    find('nav [href="#analysis"]').focus(); // the button that had the focus is now hidden
  });
  fillAbout(site);

  function route() {
    const hasPosition = /[?&](actions|state)=/.test(location.search);
    const named = ["#play", "#analysis", "#about"].includes(location.hash);
    const view = named ? location.hash : hasPosition ? "#analysis" : "#play";
    for (const link of all("nav a")) {
      const target = String(link.getAttribute("href"));
      link.ariaCurrent = target === view ? "page" : null;
      find(target).hidden = target !== view;
    }
    play.pause();
    if (view === "#analysis") analysis.open(hasPosition ? location.href : null);
    else if (hasPosition) history.replaceState(null, "", location.pathname + view);
    if (view === "#play") play.open();
    scrollTo(0, 0);
  }
  addEventListener("popstate", () => {
    showBanner("#notice", "");
    route();
  });
  route();
}
