"""The page's speed against native, and its size: `python experiments/web_speed.py [NET]`."""

import gzip
import sys
import tempfile
from itertools import cycle
from pathlib import Path

from browser import chromium, serving

from uttt_zero.base.files import find_checkpoint
from uttt_zero.bench import workloads
from uttt_zero.bench.workloads import Workload, measure
from uttt_zero.export.javascript import write_site
from uttt_zero.game.random_play import running_games
from uttt_zero.inference.loading import create_backend
from uttt_zero.model.checkpoint import Checkpoint

SECONDS = 20
# The page's own worker, with the messages that it posts as it thinks.
START = """async () => {
    const { Engine } = await import("./engine/client.js");
    const { parsePosition } = await import("./game/parsing.js");
    const site = await (await import("./engine/site.js")).loadSite();
    const engine = new Engine(site, () => {});
    globalThis.think = (digits, simulations) => new Promise((done) => engine.analyse(
        parsePosition(digits, site.rules).state,
        { simulations },
        (analysis, isFinal) => isFinal && done(analysis.simulations),
    ));
}"""


def gzipped_megabytes(folder: Path) -> float:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sum(len(gzip.compress(path.read_bytes(), 6)) for path in files) / 1e6


def main(net: str = "net") -> None:
    checkpoint = Checkpoint.load(find_checkpoint(net))
    games = running_games(256)
    upcoming = cycle(position.digits for position in workloads.middle_games(games))
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        site = Path(name)
        write_site(checkpoint, site, cdn=False, book=None)
        with serving(site) as address:
            page = browser.new_page()
            page.goto(f"{address}site.json")
            page.evaluate(START)
            think = f"digits => think(digits, {workloads.SINGLE_TREE_SIMULATIONS})"
            suite = {
                "browser": Workload("simulations", lambda: page.evaluate(think, next(upcoming))),
                "native": workloads.single_tree(create_backend(checkpoint, "cpu"), games),
            }
            rates = measure(suite, SECONDS)
        print(f"Chromium {browser.version}, {checkpoint.model}")
        print("browser {browser:,.0f}, native {native:,.0f} simulations a second".format_map(rates))
        print(f"native / browser: {rates['native'] / rates['browser']:.1f}")
        print(f"site: {gzipped_megabytes(site):.2f} MB gzipped")


if __name__ == "__main__":
    main(*sys.argv[1:2])
