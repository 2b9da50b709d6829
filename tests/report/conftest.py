import shutil

import pytest

from tests.report.cases import two_fields

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
WINDOW = {"width": 1280, "height": 800}


@pytest.fixture
def entries(tmp_path):
    return two_fields(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def driver():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(driver):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    yield (launched := driver.chromium.launch(executable_path=chromium, args=_QUIET))
    launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(viewport=WINDOW, offline=True).new_page()


@pytest.fixture
def page(tab):
    """Fails the test on a script error, a blocked resource, or any request but for a file."""
    problems = []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: message.type == "error" and problems.append(message.text),
        "request": lambda request: request.url.startswith("file:") or problems.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield tab
    tab.evaluate("() => { localStorage.clear(); sessionStorage.clear(); }")
    tab.set_viewport_size(WINDOW)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems
