import shutil

import pytest

from tests.report.cases import two_fields

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture
def entries(tmp_path):
    return two_fields(tmp_path)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=chromium, args=_QUIET))
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(viewport={"width": 1400, "height": 900}, offline=True).new_page()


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
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not problems
