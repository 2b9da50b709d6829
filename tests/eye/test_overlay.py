import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import mrgpu
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Change
from tests.eye.findings import RULE, spot, ungradable
from tests.results.runs import decided

RETINA = (170, 70, 30)
LESIONS = [spot(200, 300, 40), spot(500, 500, 3, "whitening")]


@pytest.fixture
def entry(tmp_path):
    y, x = np.indices((800, 800)) - 400
    Image.fromarray(np.uint8((np.hypot(x, y) < 395)[..., None] * RETINA)).save(tmp_path / "a.png")
    return decided(LESIONS, str(tmp_path / "a.png"))


def shown(subject):
    data = re.search(r"base64,([^\"]+)", subject._repr_html_())[1]
    return np.array(Image.open(io.BytesIO(base64.b64decode(data)))).astype(int)


def outline_center(pixels, sign="hemorrhage"):
    marked = np.argwhere(abs(pixels.astype(int) - SIGNS[sign].color).sum(2) < 90)
    return (marked.mean(0)[::-1] / pixels.shape[1::-1]).tolist() if len(marked) else None


@pytest.mark.parametrize("as_eye", [False, True])
def test_a_notebook_shows_the_counted_lesions_on_the_photograph(entry, as_eye):
    subject = assess_eye([entry], None, RULE) if as_eye else entry.finding
    pixels = shown(subject)
    assert pixels[500, 500].tolist() == pytest.approx(RETINA, abs=8)
    assert outline_center(pixels) == pytest.approx([200 / 800, 300 / 800], abs=0.015)
    assert mrgpu.overlay(subject).signs == ("hemorrhage",)
    assert "Signs found" in subject._repr_html_()


def test_a_finding_from_an_array_shows_outlines_until_it_is_given_the_array(entry):
    finding = replace(entry.finding, path="")
    assert outline_center(shown(finding)) == pytest.approx([0.25, 0.375], abs=0.015)
    assert "mrgpu.overlay" in finding._repr_html_()
    pixels = mrgpu.overlay(finding, np.array(Image.open(entry.file))).pixels
    assert tuple(pixels[500, 500]) == RETINA


def test_what_cannot_be_drawn_says_why_as_text(entry):
    eye = assess_eye([entry], None, RULE)
    entry.file.unlink()
    assert "cannot be drawn" in eye._repr_html_()
    assert "Too dark" in ungradable().finding._repr_html_()
    assert "&lt;b&gt;" in Change("", "", "", "", "<b>")._repr_html_()
