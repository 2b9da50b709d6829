"""One whole grading job in Firefox, through its own Marionette protocol."""

import json
import shutil
import subprocess

import pytest

from mrgpu.archive.publish import catch_up
from tests.report.cases import read_table, square

marionette = pytest.importorskip("marionette_driver")

_PREFERENCES = {
    "marionette.port": 0,  # any free one
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
}
_ON_SCREEN = """const [x, y] = arguments;
const point = new DOMPoint(x, y).matrixTransform(document.querySelector("#stage").getScreenCTM());
return [Math.round(point.x), Math.round(point.y)];"""


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs Firefox on the PATH")
    (profile := tmp_path / "profile").mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            number = marionette.Wait(None, 120).until(lambda _: port.exists() and port.read_text())
            browser = marionette.marionette.Marionette("127.0.0.1", int(number))
            browser.start_session()
            browser.set_window_rect(width=1280, height=885)  # 800 for the page
            yield browser
            browser.delete_session()
        finally:
            process.terminate()


def test_a_grader_works_through_a_run(firefox, study, serve, out):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(selector, text):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        marionette.Wait(firefox, 60).until(
            lambda _: text in firefox.execute_script(script, [selector]), message=text
        )

    def press(*keys):
        sequence = firefox.actions.sequence("key", "keyboard")
        for key in keys:
            sequence.key_down(key)
        for key in keys:
            sequence.key_up(key)
        sequence.perform()

    firefox.navigate(serve())
    find("#go").click()
    shows("#left", "4 lesions left")
    height = firefox.execute_script("return innerHeight")
    assert all(
        find(p).rect["y"] + find(p).rect["height"] <= height for p in ("#legend", "#quadrants")
    )
    press("r")
    shows("#signs", "Hemorrhages alone")
    press(marionette.keys.Keys.CONTROL, "z")
    shows("#signs", "whitening")
    press(marionette.keys.Keys.ARROW_RIGHT)
    press("r")
    find("#zoom-fit").click()
    find("[data-tool=draw]").click()
    first, *rest = (firefox.execute_script(_ON_SCREEN, corner) for corner in square(700, 500, 60))
    stroke = firefox.actions.sequence("pointer", "mouse").pointer_move(*first).pointer_down()
    for point in rest:
        stroke.pointer_move(*point)
    stroke.pointer_up().perform()
    shows("[data-grade=hemorrhages]", "3 counted")
    find("#enter-papilledema [value=present]").click()
    shows("[data-grade=papilledema]", "by grader")
    find("#finish").click()
    shows("h1", "A · right")
    catch_up(out, 1)
    row = read_table(out / "eyes.csv")[1]
    cells = [row[name] for name in ("signs", "hemorrhage_count", "papilledema", "reviewed")]
    assert cells == ["hemorrhage;whitening", "3", "present", "yes"]
