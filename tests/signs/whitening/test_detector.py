"""The detector on drawn retinas, with a network that says what the test tells it to."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from mrgpu.model.parts import Linear
from mrgpu.retina.frame import Frame, View
from mrgpu.signs.blobs import find_blobs, region_means
from mrgpu.signs.whitening.detector import WhiteningDetector, has_whitening_shape, units
from mrgpu.training.linear import fit_pls
from mrgpu.training.scores import score_of
from mrgpu_kernels.measure.shapes import AREA, X, Y
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.retina.drawn import detector_with, format_1, with_logits

SIDE = 512
NOTHING = np.zeros((SIDE, SIDE), bool)


def spots(*circles):
    """A mask of (x, y, radius) circles."""
    mask = NOTHING.copy()
    for x, y, radius in circles:
        mask[draw.disk((y, x), radius, shape=mask.shape)] = True
    return mask


FIELD = spots((256, 256, 250))
PATCHES = spots((150, 330, 26), (330, 380, 34))
STREAKS = NOTHING.copy()
STREAKS[90:220, 150:154] = STREAKS[250:254, 200:330] = True


def drawn(backend, pale=NOTHING, seed=0, **heads):
    """A mottled retina with sharp reflex `STREAKS`, and fuzzy patches where it is `pale`."""
    rng = np.random.default_rng(seed)
    light = ndimage.gaussian_filter(30.0 * pale + rng.normal(0, 25, pale.shape), 4) + 40 * STREAKS
    pixels = (170, 90, 45) + light[..., None] + rng.normal(0, 1, (SIDE, SIDE, 3))
    frame = Frame((SIDE, SIDE), (0, 0, SIDE, SIDE), (SIDE, SIDE))
    view = View((pixels * FIELD[..., None]).astype(np.uint8), FIELD.astype(np.uint8), frame)
    names = [*format_1().segmenters[0].heads, *["vessels"] * 3]
    masks = [heads.get(head, NOTHING)[::2, ::2] for head in names]
    return with_logits(backend, view, np.where(masks, 16, -16).astype(np.float32))


@pytest.fixture(scope="module")
def backend():
    """These frames are too large for emulated CUDA, on which each kernel has its own tests."""
    return CpuBackend(1)


@pytest.fixture(scope="module")
def detector(backend):
    pale = spots((100, 250, 22), (250, 130, 30), (380, 200, 40), (240, 400, 28), (400, 340, 20))
    splats = units(drawn(backend, pale, seed=1))
    cover = region_means(backend, splats.regions, backend.upload(pale.astype(np.float32)))
    linear = {
        "whitening/units": fit_pls(backend.download(splats.features), 1.0 * (cover > 0.5), 4),
        "whitening/image": Linear(np.array([0.3, 0.002, 0.001], np.float32), 0.1),
    }
    combiner = Linear(np.array([0.5, 2], np.float32), -1)
    return detector_with(WhiteningDetector, backend, linear, combiner)


def centers(detection):
    return sorted(detection.blobs.shapes[:, [X, Y]].tolist())


def test_splats_cover_the_field_and_have_131_finite_features(backend):
    splats = units(drawn(backend, PATCHES))
    np.testing.assert_array_equal(backend.download(splats.labels) > 0, FIELD)
    features = backend.download(splats.features)
    assert features.shape == (splats.regions.count, 131) and np.isfinite(features).all()


@pytest.mark.parametrize("stage", WhiteningDetector.stages)
def test_finds_the_patches_and_not_the_reflex(backend, detector, stage):
    found = detector.detect(drawn(backend, PATCHES, whitening=PATCHES), stage)
    np.testing.assert_allclose(centers(found), [(150, 330), (330, 380)], atol=5)
    plane = backend.download(found.map)
    assert plane.min() >= 0 and plane.max() <= 1 and not plane[~FIELD].any()
    healthy = detector.detect(drawn(backend), stage)
    assert healthy.score == len(healthy.blobs) == 0 < found.score < 1


@pytest.mark.parametrize("stage", ["pls", "default"])
def test_the_disc_its_pale_ring_and_glare_at_the_rim_are_not_whitening(backend, detector, stage):
    disc, ringed = spots((340, 150, 60)), spots((340, 150, 65))
    glare = FIELD & ~spots((268, 256, 250))
    pale = PATCHES | ringed | glare
    found = detector.detect(drawn(backend, pale, whitening=pale, disc=disc, vessels=disc), stage)
    np.testing.assert_allclose(centers(found), [(150, 330), (330, 380)], atol=5)
    assert backend.download(found.map)[ringed].max() == 0


@pytest.mark.parametrize("stage", ["pls", "default"])
def test_a_disc_mostly_out_of_view_is_not_whitening(backend, detector, stage):
    disc = spots((530, 256, 70))
    retina = drawn(backend, disc, whitening=disc, disc=disc, vessels=disc)
    assert len(detector.detect(retina, stage).blobs) == 0


@pytest.mark.parametrize("head", ["exudate", "hemorrhage", "white_center"])
def test_what_belongs_to_another_lesion_is_not_whitening(backend, detector, head):
    other = spots((150, 330, 28))
    found = detector.detect(drawn(backend, PATCHES, whitening=PATCHES, **{head: other}), "default")
    np.testing.assert_allclose(centers(found), [(330, 380)], atol=2)
    assert backend.download(found.map)[330, 150] < 0.01


def test_image_features_are_those_of_the_splats_in_the_lesions_kept(backend, detector):
    retina = drawn(backend, PATCHES)
    found = detector.detect(retina, "pls")
    first = found.blobs.keep([0])
    splats, plane = backend.download(units(retina).labels), backend.download(found.map)
    numbers = np.unique(splats[backend.download(first.labels) == first.numbers[0]])
    p = ndimage.maximum(plane, splats, numbers)
    expected = p.max(), p.sum(), np.log(p.prod())
    np.testing.assert_allclose(detector.image_features(retina, first), expected, 1e-5, 1e-6)
    assert not detector.image_features(retina, first.keep([])).any()
    features = detector.image_features(retina, found.blobs)
    assert found.score == pytest.approx(features @ (0.3, 0.002, 0.001) + 0.1)


@pytest.mark.parametrize(
    ("mask", "kept"),
    [
        (spots((99, 99, 8)), True),
        (spots(*((x, x, 20) for x in range(50, 450, 10))), True),
        (spots((256, 256, 90)) & ~spots((256, 256, 55)), True),
        (spots((99, 99, 3)), False),
        (spots(*((x, 99, 4) for x in range(50, 200))), False),
        (spots((256, 256, 90)) & ~spots((256, 256, 85)), False),
    ],
    ids=["spot", "broad band", "ring around the fovea", "speck", "streak", "ring of reflex"],
)
def test_the_shape_filter(backend, mask, kept):
    blobs = find_blobs(backend, backend.upload(mask.astype(np.float32)), 0.5)
    assert has_whitening_shape(blobs.shapes).tolist() == [kept]


def test_one_clear_patch_outscores_many_faint_ones_of_more_area(backend, detector):
    def score(mask, likelihood):
        plane = backend.upload((likelihood * mask).astype(np.float32))
        blobs = find_blobs(backend, plane, 0.2)
        measures = {"area": blobs.shapes[:, AREA], "likelihood": blobs.scores}
        return score_of(detector.model.scorings["whitening/default"], measures)

    many = spots(*((x, y, 15) for x in range(100, 450, 70) for y in (100, 200, 300, 400)))
    assert 0 < score(many, 0.35) < score(spots((99, 99, 20)), 0.9) < score(many, 0.9) < 1
