"""An exported site: its files, replacing it, installing it, and using it offline."""

import gzip
import json
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser import FLAGS, find_chromium, serving
from playwright.sync_api import expect
from visitor import HAS_STARTED

from uttt_zero import export_net
from uttt_zero.export import web_runtime

pytestmark = pytest.mark.slow

OWNERS = {"CNAME", "styles/mine.css"}
HAS_WORKER = "(navigator.serviceWorker.ready.then(() => (self.isKept = true)), self.isKept)"
HAS_NEW_COPY = """(caches.match("ui/theme.js").then((file) => file.text())
    .then((text) => (self.isNew = text.includes("newFiles"))), self.isNew)"""
NOTE_RENEWAL = "navigator.serviceWorker.oncontrollerchange = () => (self.isRenewed = true)"


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def manifest_of(folder):
    return json.loads((folder / "site.json").read_text())


def test_a_pattern_nets_site_is_small_and_lists_its_files(site):
    manifest = manifest_of(site)
    assert {"site.json", *manifest["files"]} == files(site)
    assert sum(len(gzip.compress((site / name).read_bytes())) for name in files(site)) < 1.5e6
    assert (site / manifest["net"]["url"]).stat().st_size == manifest["net"]["bytes"]
    assert manifest["levels"][-1] == {"name": "expert", "kind": "search", "budget": {"seconds": 2}}


def test_another_models_site_has_onnx_runtime_and_its_licence(onnx_site):
    manifest = manifest_of(onnx_site)
    for download in (manifest["net"], manifest["binary"]):
        assert (onnx_site / download["url"]).stat().st_size == download["bytes"]
    assert "MIT License" in (onnx_site / "runtime/LICENSE").read_text()


@pytest.mark.parametrize("earlier", ["listed", "version 1", "damaged"])
def test_an_overwrite_leaves_only_the_new_site_and_its_owners_files(
    onnx_site, site, tmp_path, monkeypatch, earlier
):
    folder, manifest = shutil.copytree(onnx_site, tmp_path / "site"), manifest_of(onnx_site)
    for path in (*(folder / name for name in OWNERS), tmp_path / "beside"):
        path.write_text("mine")
    if earlier == "listed":
        (folder / "ui/retired.js").touch()
        manifest["files"] += ["ui/retired.js", "../beside"]
    else:
        manifest = {key: manifest[key] for key in manifest if key != "files"} | {"version": 1}
    (folder / "site.json").write_text("{" if earlier == "damaged" else json.dumps(manifest))
    monkeypatch.setattr(web_runtime, "runtime_tarball", None)  # a pattern net needs no npm
    export_net("net-small", to="web", out=folder, overwrite=True, cdn=earlier == "listed")
    assert files(folder) == files(site) | OWNERS
    assert not (folder / "runtime").exists()
    assert (tmp_path / "beside").exists()


def test_an_overwrite_with_the_cdn_drops_the_runtime(onnx_site, tmp_path):
    folder = shutil.copytree(onnx_site, tmp_path / "site")
    export_net(onnx_site.parent / "net", to="web", out=folder, overwrite=True, cdn=True)
    assert files(folder) == {name for name in files(onnx_site) if "runtime/" not in name}


def test_chromium_would_install_it(browser, address, tmp_path):
    launch = browser.browser_type.launch_persistent_context  # a private window installs nothing
    with launch(tmp_path, executable_path=find_chromium(), args=FLAGS) as context:
        page = context.new_page()
        page.goto(address)
        session = context.new_cdp_session(page)
        assert session.send("Page.getInstallabilityErrors") == {"installabilityErrors": []}
        page.goto(f"{address}icon.svg")
        assert session.send("Page.getInstallabilityErrors") != {"installabilityErrors": []}


def assert_analyses(page, address):
    page.goto(f"{address}?actions=x40o36#analysis")
    expect(page.locator("#lines li").first).to_be_visible(timeout=20_000)
    expect(page.locator("#failure")).to_be_hidden()


@pytest.mark.parametrize("name", ["site", "onnx_site"])
def test_after_one_visit_it_works_without_its_server(browser, request, name):
    folder = request.getfixturevalue(name)
    with browser.new_context() as context:
        with serving(folder.parent) as root:
            context.new_page().goto(address := f"{root}{folder.name}/")
            context.pages[0].wait_for_function(HAS_WORKER)
        assert_analyses(context.new_page(), address)


class FailingHost(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.fault.startswith("/"):  # one file fails
            self.send_error(503) if self.path == self.server.fault else super().do_GET()
        elif self.server.fault == "503":
            self.send_error(503)
        elif self.server.fault:
            self.wfile.write(self.server.fault.encode())
            self.server.is_over.wait()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@contextmanager
def kept_offline(browser, folder):
    """A host that can be made to fail, and a browser that has a copy of its site."""
    handler = partial(FailingHost, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as host, browser.new_context() as context:
        host.fault, host.is_over = "", threading.Event()
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            context.new_page().goto(address := f"http://127.0.0.1:{host.server_port}/")
            context.pages[0].wait_for_function(HAS_WORKER)
            yield host, context, address
        finally:
            host.is_over.set()
            host.shutdown()


def test_the_offline_copy_answers_when_the_server_fails_or_stalls(browser, site):
    with kept_offline(browser, site) as (host, context, address):
        # An error, a stall before the headers end, and one in the body.
        for fault in ("503", "HTTP/1.0 200 OK\r\n", "HTTP/1.0 200 OK\r\n\r\n<!doctype"):
            host.fault = fault
            with context.new_page() as page:
                context.new_cdp_session(page).send("Network.clearBrowserCache")
                assert_analyses(page, address)


def test_neither_a_page_nor_the_offline_copy_mixes_two_exports(browser, site, tmp_path):
    shutil.copytree(site, tmp_path, dirs_exist_ok=True)
    with kept_offline(browser, tmp_path) as (host, context, address):
        page = context.pages[0]
        session = context.new_cdp_session(page)

        def visit(fault):
            host.fault = fault
            session.send("Network.clearBrowserCache")
            page.goto(address)
            page.wait_for_function(f"{HAS_STARTED} || !document.getElementById('failure').hidden")
            return page.evaluate("self.newFiles ?? 0")

        # The rest of an upload, whose service worker arrived first.
        for name in ("main.js", "ui/theme.js"):
            with (tmp_path / name).open("a") as file:
                file.write("self.newFiles = (self.newFiles ?? 0) + 1;")
        assert visit("/ui/theme.js") == 0
        expect(page.locator("#failure")).to_contain_text("Reload to try again")
        assert visit("") == 2
        page.wait_for_function(HAS_NEW_COPY)
        assert visit("503") == 2


def test_a_new_export_is_shown_at_once_and_replaces_the_offline_copy(browser, site, tmp_path):
    shutil.copytree(site, tmp_path, dirs_exist_ok=True)
    with browser.new_context() as context:
        page = context.new_page()
        facts = page.locator("#net-facts")
        with serving(tmp_path) as address:
            page.goto(f"{address}#about")
            page.wait_for_function(HAS_WORKER)
            export_net("net-small", to="web", out=tmp_path, overwrite=True)
            page.add_init_script(NOTE_RENEWAL)
            page.reload()
            expect(facts).to_contain_text("97,216 weights")
            page.wait_for_function("self.isRenewed")
        page.reload()
        expect(facts).to_contain_text("97,216 weights")
        assert_analyses(page, address)
