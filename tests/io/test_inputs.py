"""One photograph, saved and spoilt in the ways that users bring, through the whole pipeline."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from mrgpu.core.samples import RETINA
from mrgpu.io.images import read_photograph
from mrgpu.retina.frame import read_view
from mrgpu.simulation import Scene, add_blots
from tests.io.dicoms import write_dicom


def with_blots(count):
    view = read_view(RETINA)
    scene = Scene(view, np.zeros_like(view.mask), None, None)
    pixels = add_blots(scene, count, np.random.default_rng(0)).pixels
    return np.pad(pixels * view.mask[..., None], ((24, 24), (24, 24), (0, 0)))


@pytest.fixture(scope="module")
def clean():
    return with_blots(20)


@pytest.fixture(scope="module")
def expected(screener, clean):
    finding = screener.analyze(clean)
    assert finding.result == "signs_found" and finding.hemorrhage_count >= 10
    return finding


def assert_same(finding, expected):
    assert (finding.status, finding.reason, finding.result) == ("ok", "", expected.result)
    assert finding.hemorrhage_count == pytest.approx(expected.hemorrhage_count, rel=0.15, abs=2)


def pillow(mode="RGB", **options):
    return lambda path, pixels: Image.fromarray(pixels).convert(mode).save(path, **options)


def deep(white, *options):
    def write(path, pixels):
        samples = np.rint(pixels[..., ::-1] * (white / 255)).astype(np.uint16)
        cv2.imwrite(str(path), samples, options)

    return write


def transparent_surround(path, pixels):
    inside = pixels.any(axis=2, keepdims=True)
    rgba = np.dstack([np.where(inside, pixels, 200), 255 * inside]).astype(np.uint8)
    Image.fromarray(rgba).save(path, compress_level=1)


LOSSLESS = {
    "plain.png": pillow(compress_level=1),
    "alpha.png": pillow("RGBA", compress_level=1),
    "transparent.png": transparent_surround,
    "16-bit.png": deep(65535),
    "plain.tif": pillow(),
    "lzw.tiff": pillow(compression="tiff_lzw"),
    "16-bit.tif": deep(65535, cv2.IMWRITE_TIFF_COMPRESSION, 1),
    "16-bit-lzw.tif": deep(65535),
    "12-in-16.tif": deep(4095),
    "plain.bmp": pillow(),
    "lossless.webp": pillow(lossless=True, method=0, quality=0),
    "plain.ppm": pillow(),
    "16-bit.ppm": deep(65535),
    "rgb.dcm": write_dicom,
    "planar.dcm": lambda path, pixels: write_dicom(path, pixels, "planar"),
    "IM0001": write_dicom,
    "really-a-png.jpg": pillow(format="PNG", compress_level=1),
}
LOSSY = {
    "baseline.jpg": pillow(quality=95),
    "progressive.jpg": pillow(quality=95, progressive=True),
    "cmyk.jpg": pillow("CMYK", quality=95),
    "quality-75.jpg": pillow(quality=75),
    "lossy.webp": pillow(quality=90, method=0),
    "ybr-422.dcm": lambda path, pixels: write_dicom(path, pixels, "jpeg"),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_file_gives_the_very_same_pixels(name, clean, tmp_path):
    LOSSLESS[name](tmp_path / name, clean)
    assert np.array_equal(read_photograph(tmp_path / name).pixels, clean)


@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_file_gives_the_same_finding(name, screener, clean, expected, tmp_path):
    LOSSY[name](tmp_path / name, clean)
    assert_same(screener.analyze(tmp_path / name), expected)


def test_an_exif_rotation_gives_the_same_finding_upright(screener, clean, expected, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(clean)).save(tmp_path / "a.jpg", quality=95, exif=exif)
    finding = screener.analyze(tmp_path / "a.jpg")
    assert_same(finding, expected)
    assert (finding.disc_x, finding.disc_y) == pytest.approx(
        (expected.disc_x, expected.disc_y), abs=15
    )


def surround(level):
    return lambda pixels: np.where(pixels.any(axis=2, keepdims=True), pixels, np.uint8(level))


def padded(pixels, level=0):
    return np.pad(pixels, ((300, 500), (1200, 700), (0, 0)), constant_values=level)


def notched(pixels):
    return cv2.rectangle(pixels.copy(), (1010, 150), (1080, 230), (190, 75, 50), cv2.FILLED)


def captioned(pixels):
    pixels = cv2.putText(pixels.copy(), "OS 2024-01-25", (5, 40), 0, 1.2, (255, 255, 255), 3)
    return cv2.putText(pixels, "ID 00123", (5, len(pixels) - 20), 0, 1.5, (255, 255, 0), 3)


def resized(factor):
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda pixels: cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=method)


FRAMINGS = {
    "grey surround": surround(128),
    "white surround": surround(255),
    "wide padding": padded,
    "white padding around a black surround": lambda pixels: padded(pixels, 255),
    "notch": notched,
    "burnt-in text": captioned,
    "mirrored": np.fliplr,
    "rotated": np.rot90,
    "half the resolution": resized(0.5),
    "double the resolution": resized(2),
}


@pytest.mark.parametrize("name", FRAMINGS)
def test_another_framing_gives_the_same_finding(name, screener, clean, expected, tmp_path):
    Image.fromarray(FRAMINGS[name](clean)).save(tmp_path / "a.jpg", quality=95)
    assert_same(screener.analyze(tmp_path / "a.jpg"), expected)


def test_a_clipped_field_gives_the_lesions_still_in_view(screener, clean, expected):
    finding = screener.analyze(clean[120:-120])
    hemorrhages = [lesion for lesion in expected.lesions if lesion.kind == "hemorrhage"]
    in_view = sum(120 < lesion.y < len(clean) - 120 for lesion in hemorrhages)
    assert finding.result == expected.result
    assert finding.hemorrhage_count == pytest.approx(in_view, rel=0.15, abs=2)


def test_coordinates_and_sizes_are_those_of_the_file(screener, clean, expected, tmp_path):
    Image.fromarray(padded(resized(2)(clean))).save(tmp_path / "a.jpg", quality=95)
    found = screener.analyze(tmp_path / "a.jpg").lesions
    largest = max(expected.lesions, key=lambda lesion: lesion.area_px)
    x, y = 2 * largest.x + 1200, 2 * largest.y + 300
    twin = min(found, key=lambda lesion: np.hypot(lesion.x - x, lesion.y - y))
    assert (twin.x, twin.y) == pytest.approx((x, y), abs=6)
    assert twin.area_px == pytest.approx(4 * largest.area_px, rel=0.25)


def as_bytes(values):
    return np.clip(values, 0, 255).astype(np.uint8)


def noisy(pixels, deviation):
    return as_bytes(pixels + np.random.default_rng(0).normal(0, deviation, pixels.shape))


def sample(name):
    return lambda _: read_photograph(RETINA.with_name(name)).pixels


def blurred(pixels):
    return cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 120)


def sliver(pixels):
    return np.pad(pixels[560:680], ((500, 500), (0, 0), (0, 0)))


SPOILT = {
    "black": (np.zeros_like, "blank"),
    "white": (lambda pixels: np.full_like(pixels, 255), "blank"),
    "black with sensor noise": (lambda pixels: noisy(0 * pixels + 4, 2), "blank"),
    "noise": (lambda pixels: noisy(0 * pixels + 128, 70), "vessels"),
    "an orange disc": (lambda p: noisy(p.any(axis=2)[..., None] * [180, 90, 40], 8), "vessels"),
    "a cat": (sample("chelsea.png"), "not a retina"),
    "a cup": (sample("coffee.png"), "not a retina"),
    "a person": (sample("astronaut.png"), "not a retina"),
    "an angiogram": (lambda p: np.dstack([(255 - p[..., 1]) * p.any(axis=2)] * 3), "color"),
    "grey": (lambda p: np.asarray(ImageOps.grayscale(Image.fromarray(p)).convert("RGB")), "color"),
    "red-free in green": (lambda pixels: pixels * np.uint8([0, 1, 0]), "red-free"),
    "red and blue swapped": (lambda pixels: pixels[..., ::-1], "swapped"),
    "blurred": (blurred, "refocus"),
    "blurred and noisy": (lambda pixels: noisy(blurred(pixels), 4), "focus"),
    "blurred at a low resolution": (lambda pixels: blurred(resized(0.4)(pixels)), "refocus"),
    "blurred at a high resolution": (lambda pixels: resized(2)(blurred(pixels)), "refocus"),
    "underexposed": (lambda pixels: pixels // 12, "underexposed"),
    "overexposed": (lambda pixels: as_bytes(pixels * 4.0), "overexposed"),
    "too little retina": (sliver, "too little retina"),
    "too few pixels": (resized(0.12), "too few pixels"),
    "one pixel": (lambda pixels: pixels[600:601, 600:601], "too few pixels"),
}


@pytest.mark.parametrize("name", SPOILT)
def test_what_cannot_be_graded_says_why_and_has_no_result(name, screener, clean):
    spoil, reason = SPOILT[name]
    finding = screener.analyze(spoil(clean))
    assert (finding.status, finding.result, finding.hemorrhage_count) == ("ungradable", None, None)
    assert reason in finding.reason


@pytest.mark.parametrize("size", [(1500, 1152), (512, 512)])
def test_a_dim_and_noisy_photograph_is_graded(size, screener, clean, tmp_path):
    square = cv2.resize(clean, (size[1], size[1]), interpolation=cv2.INTER_AREA)
    margin = (size[0] - size[1]) // 2
    pixels = noisy(0.3 * np.pad(square, ((0, 0), (margin, margin), (0, 0))), 4)
    Image.fromarray(pixels).save(tmp_path / "a.jpg", quality=80)
    assert screener.analyze(tmp_path / "a.jpg").gradable_share > 0.8


def test_a_retina_covered_in_lesions_is_graded(screener):
    finding = screener.analyze(with_blots(140))
    assert finding.result == "signs_found" and finding.gradable_share > 0.9


@pytest.mark.parametrize(("hidden", "status"), [(0.3, "ok"), (0.7, "ungradable")])
def test_the_gradable_share_leaves_out_glare(hidden, status, screener, clean):
    inside = clean.any(axis=2)
    glare = inside & (np.cumsum(inside.sum(axis=0)) > (1 - hidden) * inside.sum())
    finding = screener.analyze(np.where(glare[..., None], np.uint8([255, 240, 220]), clean))
    assert finding.status == status
    assert finding.gradable_share == pytest.approx(1 - hidden, abs=0.08)
