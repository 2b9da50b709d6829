"""Sheets of whitening, painted here and not by the simulator that the model learned from."""

import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.retina.frame import read_view
from mrgpu.screening.parity import SCORE_TOLERANCE
from mrgpu.screening.pipeline import Pipeline
from mrgpu.screening.screener import analyze


@pytest.fixture(scope="module")
def eye(screener):
    """Pixels, each one's distance from the fovea in disc diameters, and the vessels."""
    pixels = read_view(RETINA).pixels
    finding = screener.analyze(pixels)
    y, x = np.indices(pixels.shape[:2])
    away = np.hypot(x - finding.fovea_x, y - finding.fovea_y) / finding.disc_diameter_px
    return pixels, away, finding.maps["vessels"]


def mixed(pixels, mask, color):
    alpha = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 3)[..., None]
    return (pixels + alpha * (np.array(color) - pixels)).clip(0, 255).astype(np.uint8)


def test_a_sheet_is_measured_and_its_spared_fovea_is_no_hemorrhage(screener, eye):
    pixels, away, vessels = eye
    sheet = ((away > 0.15) & (away < 1.5)) * (1 - vessels)
    finding = screener.analyze(mixed(pixels, 0.8 * sheet, (230, 190, 140)))
    assert finding.signs == ("whitening",)
    assert max(each.diameter_dd for each in finding.lesions) == pytest.approx(3, rel=0.2)
    assert not [each for each in finding.lesions if each.kind == "hemorrhage" and not each.faint]


def test_a_blown_out_macula_is_neither_whitening_nor_cleared(screener, eye):
    pixels, away, _ = eye
    finding = screener.analyze(mixed(pixels, (away > 0.15) & (away < 1.8), (255, 255, 255)))
    assert finding.status == "ungradable"


def test_the_cuda_path_finds_a_sheet_with_a_glint_as_the_cpu_does(emulated_backend, screener, eye):
    pixels, away, vessels = eye
    pixels = mixed(pixels, 0.8 * ((away > 0.15) & (away < 1.5)) * (1 - vessels), (230, 190, 140))
    cv2.circle(pixels, (900, 300), 30, (255, 255, 255), cv2.FILLED)
    pipeline = Pipeline(emulated_backend(), screener.model, screener.settings)
    found, expected = analyze(pipeline, pixels, keep_maps=False)[0], screener.analyze(pixels)
    assert found.signs == expected.signs == ("whitening",)
    assert [each.kind for each in found.lesions] == [each.kind for each in expected.lesions]
    assert found.scores == pytest.approx(expected.scores, abs=SCORE_TOLERANCE)
