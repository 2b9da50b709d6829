from contextlib import ExitStack
from dataclasses import replace
from threading import Thread

import pytest

from mrgpu.core.identity import Identity
from mrgpu.review.server import make_review_server
from tests.report.cases import failed, lesion, photograph, screened
from tests.report.conftest import browser, driver, entries, out

__all__ = ["browser", "driver", "entries", "out"]


@pytest.fixture
def study(tmp_path):
    """Eyes by patient. A is clear, with a faint candidate. B has whitening, then 3 hemorrhages."""
    landmarks = {"disc_x": 125.0, "disc_y": 450.0, "fovea_x": 550.0, "fovea_y": 450.0}
    faint = replace(lesion("hemorrhage", 433, 677, 20), reason="sign below threshold")
    clear = {"signs": (), "result": "no_signs", "mr_score": 0.1234}
    clear["scores"] = {"hemorrhage": 0.1234, "whitening": 0.0, "discoloration": 0.0}
    lesions = [lesion("hemorrhage", 311 + 100 * n, 213, 40 - 4 * n) for n in range(3)]
    lesions.append(lesion("whitening", 550, 650, 80))
    a = photograph(tmp_path / "a.jpg", Identity("A", "right"), [faint], **landmarks, **clear)
    b = photograph(tmp_path / "b.jpg", Identity("B", "right"), lesions, **landmarks)
    (tmp_path / "c.jpg").touch()
    unread = failed(tmp_path, "c.jpg", "error", "the file is empty", Identity("C", "left"))
    screened(tmp_path / "out", [a, b, unread])
    return {"A": (a,), "B": (b,), "C": (unread,)}


@pytest.fixture
def serve(out):
    """Starts a review server on 127.0.0.1, and returns its address."""

    def start(grader="Ann", blind=False):
        server, address = make_review_server(lambda: out, grader, blind, lambda: None)
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        running.callback(server.shutdown)
        return address

    with ExitStack() as running:
        yield start
