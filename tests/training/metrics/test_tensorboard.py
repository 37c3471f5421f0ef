"""What a real TensorBoard, with its default loader, shows in a real browser."""

import re
import shutil
import subprocess
import sys

import canned
import numpy as np
import pytest
import torch
from playwright.sync_api import expect
from runs import BRIEF, go_on, metrics, train

from uttt_zero.base.own import code as own_code
from uttt_zero.model.conv import ConvNet

pytestmark = pytest.mark.slow

expect.set_options(timeout=30_000)
ADDRESS = r"http://127.0.0.1:\d+/"


class Listed(ConvNet):
    def __init__(self, sizes):
        super().__init__(channels=sizes[0], blocks=sizes[1])
        self.head = torch.nn.Linear(1, 1)  # where a canned net has its Elo


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One run lost its last 100 games, as if killed, and went on. Two more differ in a null."""
    with pytest.MonkeyPatch.context() as patch:
        canned.install(patch)
        return make_runs(tmp_path_factory)


def make_runs(tmp_path_factory):
    runs, words = tmp_path_factory.mktemp("runs"), [*BRIEF, "run.report_seconds=0.005"]
    train(runs / "resumed", *words, "budget.games=100")
    saved = shutil.copytree(runs / "resumed", tmp_path_factory.mktemp("saved") / "run")
    go_on(runs / "resumed", "budget.games=200")
    for name in ("state", "games"):
        shutil.rmtree(runs / "resumed" / name)
        shutil.copytree(saved / name, runs / "resumed" / name)
    go_on(runs / "resumed", "budget.games=300")
    train(runs / "brief", *words, "budget.games=40")
    model = [f"model._target_={__name__}.Listed", "model.sizes=[4,1]"]
    train(runs / "listed", *words, *model, "budget.steps=1")
    own_code.admitted.clear()
    return runs


@pytest.fixture(scope="module")
def address(runs):
    words = ["--logdir", runs, "--host", "127.0.0.1", "--port", "0", "--load_fast", "true"]
    command = [sys.executable, "-m", "tensorboard.main", *words]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(ADDRESS, line)))
        finally:
            server.terminate()


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 1000}) as context:
        yield context.new_page()


def test_the_elo_charts_are_drawn_and_the_rating_is_first(page, address):
    page.goto(f"{address}#custom_scalars")
    charts = page.locator("tf-custom-scalar-margin-chart-card")
    expect(charts).to_have_count(2)
    cards = page.locator(
        "tf-custom-scalar-margin-chart-card, tf-custom-scalar-multi-line-chart-card"
    )
    expect(cards.first).to_contain_text("Elo against the anchors")
    for chart in charts.all():
        expect(chart).to_contain_text("Matches (3)")
        expect(chart.locator(".area-plot path.area[d*=L]").first).to_be_attached()
        expect(chart.get_by_text("Missing Tags")).to_be_hidden()


def test_a_column_with_a_null_filters_as_numbers_and_a_list_is_shown(page, address):
    page.goto(f"{address}#hparams")
    rows = page.get_by_role("row", name="/tensorboard")
    expect(rows).to_have_count(3)
    page.locator("paper-checkbox", has_text="parts").click()
    expect(page.get_by_role("row", name="model.sizes=[4, 1]")).to_be_visible()
    games = page.locator(".hparam", has_text="budget.games")
    games.get_by_label("Min").press_sequentially("100")
    expect(rows).to_have_count(2)  # 40 games are too few, and TensorBoard keeps a null
    expect(page.get_by_role("row", name="brief/")).to_be_hidden()


def test_after_a_resume_the_curves_are_those_of_the_work_that_was_kept(page, address, runs):
    def charted(tag):
        found = page.request.get(f"{address}data/plugin/scalars/scalars", params={"tag": tag} | run)
        return [point[1:] for point in found.json()]

    run = {"run": "resumed/tensorboard"}
    page.goto(f"{address}#scalars")
    expect(page.get_by_text(run["run"]).first).to_be_visible()
    speeds = {line["games"]: line["speed/games"] for line in metrics(runs / "resumed", "progress")}
    np.testing.assert_allclose(charted("speed/games"), list(speeds.items()), rtol=1e-5)
    ratings = metrics(runs / "resumed", "rating")
    curve = {point["step"]: point["elo"] for point in ratings[-1]["curve"]}
    refitted = {line["games"]: curve[line["champion"]] for line in ratings}
    np.testing.assert_allclose(charted("rating/elo"), list(refitted.items()), rtol=1e-5)
    tags = page.request.get(f"{address}data/plugin/scalars/tags").json()[run["run"]]
    assert [name for name, tag in tags.items() if not tag["description"]] == []
    assert "nats" in tags["loss/policy"]["description"]
