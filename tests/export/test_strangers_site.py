"""`serve` takes only the data of a site's folder, which may be a stranger's."""

import json
import shutil

import pytest
from browser import serving
from helpers import DATA
from playwright.sync_api import expect

from uttt_zero import InputError
from uttt_zero.export import web_runtime
from uttt_zero.export.bundle import WEB
from uttt_zero.export.page import rebuild_site

EVIL = "document.title = 'evil'"


def rebuilt(site, **fields):
    manifest = json.loads((site / "site.json").read_text())
    (site / "site.json").write_text(json.dumps(manifest | fields))
    (folder := site.with_name("served")).mkdir()
    rebuild_site(site, folder, cdn=False)
    return folder, json.loads((folder / "site.json").read_text())


@pytest.fixture
def theirs(tmp_path):
    return shutil.copytree(DATA / "releases/e9c97fa/site", tmp_path / "theirs")


def test_its_scripts_and_other_files_are_not_served(theirs):
    for name in ("main.js", "index.html", "evil.js", ".secret", "engine.wasm"):
        (theirs / name).write_text(EVIL)
    (theirs / "linked").symlink_to(theirs.parent)
    folder, manifest = rebuilt(theirs, files=["evil.js"], net={"url": "evil.js", "bytes": 1})
    served = {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
    made = {str(name) for name in served if not (WEB / name).exists()}
    assert made == {"site.json", "net.bin", "engine.wasm"}
    assert not any(b"evil" in (folder / name).read_bytes() for name in served)
    assert (folder / manifest["net"]["url"]).read_bytes() == (theirs / "net.bin").read_bytes()


@pytest.mark.parametrize("name", ["net.bin", "site.json"])
def test_linked_data_is_refused(theirs, name):
    (theirs / name).symlink_to((theirs / name).rename(theirs.with_name("elsewhere")))
    with pytest.raises(InputError, match=f"{name} is missing, or a link"):
        rebuilt(theirs)


@pytest.mark.slow
@pytest.mark.parametrize("is_genuine", [True, False])
def test_its_runtime_is_used_only_if_it_is_the_pinned_one(
    onnx_site, tmp_path, monkeypatch, is_genuine
):
    theirs, script = (
        shutil.copytree(onnx_site, tmp_path / "theirs"),
        f"runtime/{web_runtime.SCRIPT}",
    )
    if is_genuine:
        monkeypatch.setattr(web_runtime, "runtime_tarball", None)
    else:
        (theirs / script).write_text(EVIL)
    folder, manifest = rebuilt(theirs, script="evil.js")
    assert manifest["script"] == script
    assert (folder / script).read_bytes() == (onnx_site / script).read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_a_released_site_analyses_on_todays_page(browser, onnx_site, theirs, version):
    if version == 1:  # whose net was always ONNX, and which had fewer settings
        shutil.copytree(onnx_site, theirs, dirs_exist_ok=True)
        manifest = json.loads((theirs / "site.json").read_text())
        first = {key: manifest[key] for key in manifest.keys() - {"files", "book", "forecast"}}
        first["search"] = {"exploration": 0.7, "firstPlayReduction": 0.15}
        (theirs / "site.json").write_text(json.dumps(first))
    with serving(rebuilt(theirs, version=version)[0]) as address, browser.new_page() as page:
        page.goto(f"{address}?actions=x40o36#analysis")
        expect(page.locator("#lines li").first).to_be_visible(timeout=20_000)
        expect(page.locator("#chances")).not_to_contain_text("NaN")
