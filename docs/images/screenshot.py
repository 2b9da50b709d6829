"""Remake report.jpg from the demo: `python docs/images/screenshot.py`. Needs Chromium."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from mrgpu.cli import main

if __name__ == "__main__":
    with TemporaryDirectory() as out, sync_playwright() as driver:
        if status := main(["demo", "--out", out]):
            raise SystemExit(status)
        quiet = ("background-networking", "component-update", "sync", "quic")
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{name}" for name in quiet]
        )
        page = browser.new_page(viewport={"width": 1500, "height": 940})
        page.goto(Path(out, "index.html").as_uri())
        page.click("text=SIMULATED")
        page.wait_for_selector("#cards li")
        page.screenshot(path=Path(__file__).with_name("report.jpg"), quality=85)
