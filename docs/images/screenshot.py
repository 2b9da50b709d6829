"""Remake report.jpg and review.jpg from the demo: `python docs/images/screenshot.py`.

Needs Chromium.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from playwright.sync_api import sync_playwright

from mrgpu.cli import main
from mrgpu.review.server import make_review_server

if __name__ == "__main__":
    with TemporaryDirectory() as out, sync_playwright() as driver:
        if status := main(["demo", "--out", out]):
            raise SystemExit(status)
        quiet = ("background-networking", "component-update", "sync", "quic")
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=[f"--disable-{name}" for name in quiet]
        )
        server, address = make_review_server(lambda: Path(out), "Ann", False, lambda: None)
        Thread(target=server.serve_forever, daemon=True).start()
        for name, start, width, height in (
            ("report.jpg", Path(out, "index.html").as_uri(), 1500, 940),
            ("review.jpg", address, 1280, 800),
        ):
            page = browser.new_page(viewport={"width": width, "height": height})
            page.goto(start)
            page.click("text=SIMULATED")
            page.wait_for_selector("#cards li")
            page.wait_for_load_state("networkidle")
            page.screenshot(path=Path(__file__).with_name(name), quality=85)
        server.shutdown()
