import pytest
from playwright.sync_api import expect

expect.set_options(timeout=10_000)

WITHOUT_THE_AI = "globalThis.Worker = class { postMessage() {} }"
# Keeping the site offline would fetch all of it again. `test_site.py` covers that.
WITHOUT_THE_OFFLINE_COPY = "delete Navigator.prototype.serviceWorker"


@pytest.fixture(scope="session")
def windows(browser):
    """With the AI and without. A new window costs more than most tests, so they share these."""
    options = {"reduced_motion": "reduce", "permissions": ["clipboard-read", "clipboard-write"]}
    with browser.new_context(**options) as live, browser.new_context(**options) as idle:
        for context in (live, idle):
            context.new_page()
            context.add_init_script(WITHOUT_THE_OFFLINE_COPY)
        idle.add_init_script(WITHOUT_THE_AI)
        yield live, idle


def tab_in(context, address):
    """A tab at the site, whose page is yet to be loaded. No tab may log an error."""
    faults = []

    def note(message):
        # The browser seeks a favicon for the picture at which the tab starts.
        if message.type in ("error", "warning") and "favicon" not in message.location["url"]:
            faults.append(message.text)

    listeners = {"console": note, "weberror": lambda event: faults.append(event.error)}
    for event, listener in listeners.items():
        context.on(event, listener)
    page = context.new_page()
    page.goto(f"{address}icon.svg")
    page.evaluate("localStorage.clear()")
    yield page
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
    for tab in context.pages[1:]:  # the first keeps the window open
        tab.close()
    assert faults == []


@pytest.fixture
def live_page(windows, address):
    yield from tab_in(windows[0], address)


@pytest.fixture
def page(windows, address):
    """As while the net is still on its way, which spares the tests its time."""
    yield from tab_in(windows[1], address)


@pytest.fixture
def blank_page(windows):
    """A tab in which errors are expected."""
    with windows[0].new_page() as page:
        yield page
