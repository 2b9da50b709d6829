import math

import cv2
import numpy as np
import pytest

from mrgpu.core.samples import RETINA
from mrgpu.datasets.public import public_records
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER, Landmarks
from mrgpu.retina.anatomy.landmarks import find_landmarks
from mrgpu_kernels.runtime.cpu import CpuBackend
from tests.retina.drawn import RED, WHITE, circle, drawn_retina

SHAPE = (896, 896)
FIELD = circle(SHAPE, (448, 448), 430)
NOTHING = np.zeros(SHAPE, bool)


def landmarks_of(center=None, radius=80, backend=None, bright=NOTHING, **heads):
    """A disc at `center`, with vessels that fan out from it and spare the macula."""
    disc, vessels = NOTHING, NOTHING.astype(np.uint8)
    if center:
        disc = circle(SHAPE, center, radius)
        for angle in np.arange(0, 2 * np.pi, 0.6):
            end = np.add(center, (400 * np.cos(angle), 400 * np.sin(angle))).astype(int)
            cv2.line(vessels, center, end.tolist(), 1, 7)
    if "fovea" in heads:
        vessels[cv2.blur(heads["fovea"].astype(np.float32), (91, 91)) > 1e-3] = 0
    colored = [(disc | bright, WHITE), (vessels > 0, RED)]
    heads = {"disc": disc, "vessels": vessels > 0} | heads
    return find_landmarks(drawn_retina(backend or CpuBackend(), FIELD, colored, **heads))


def test_landmarks_lie_where_they_were_drawn(backend):
    found = landmarks_of((690, 420), backend=backend, fovea=circle(SHAPE, (280, 460), 35))
    assert math.dist(found.disc, (690, 420)) < 5
    assert math.dist(found.fovea, (280, 460)) < 5
    assert found.laterality == "right"


@pytest.mark.parametrize("radius", [35, 60, 90, 140])
def test_the_diameter_is_that_of_the_rim_even_where_only_the_cup_is_sure(radius):
    rim, cup = (circle(SHAPE, (450, 420), r) for r in (radius, 2 * radius // 3))
    found = landmarks_of((450, 420), radius, disc=-9 + 8.5 * rim + 2.0 * cup)
    assert found.disc_diameter == pytest.approx(2 * radius, rel=0.06)


@pytest.mark.parametrize(
    ("disc", "fovea", "side"), [((200, 420), (620, 460), "left"), ((430, 200), (460, 620), None)]
)
def test_the_side_needs_an_upright_photograph(disc, fovea, side):
    found = landmarks_of(disc, fovea=circle(SHAPE, fovea, 35))
    assert math.dist(found.fovea, fovea) < 5
    assert found.laterality == side


def test_a_bright_patch_without_vessels_is_no_disc():
    patch = circle(SHAPE, (250, 450), 100)
    absent = Landmarks(None, USUAL_DISC_DIAMETER, None)
    assert landmarks_of(bright=patch, disc=patch) == absent
    found = landmarks_of((690, 420), bright=patch, disc=patch | circle(SHAPE, (690, 420), 80))
    assert math.dist(found.disc, (690, 420)) < 5


def test_a_disc_cut_by_the_edge_keeps_its_center_and_size():
    found = landmarks_of((845, 448))
    assert math.dist(found.disc, (845, 448)) < 8
    assert found.disc_diameter == pytest.approx(160, rel=0.08)


def test_centers_beyond_the_edge_are_absent():
    assert landmarks_of((905, 448)).disc is None
    assert landmarks_of((448, 448), fovea=circle(SHAPE, (5, 448), 45)).fovea is None


def test_a_fovea_stands_alone_but_not_right_beside_a_disc():
    spot = circle(SHAPE, (540, 430), 35)
    alone = landmarks_of(fovea=spot)
    assert math.dist(alone.fovea, (540, 430)) < 5
    assert alone.laterality is None
    assert landmarks_of((690, 420), fovea=spot).fovea is None


def test_the_sample_is_a_left_eye_and_its_mirror_image_a_right_one(screener):
    pixels = cv2.imread(str(RETINA))[..., ::-1]
    read = screener.batch_pipeline.read
    left, right = (find_landmarks(read(image)) for image in (pixels, pixels[:, ::-1]))
    assert (left.laterality, right.laterality) == ("left", "right")
    assert left.disc_diameter == pytest.approx(right.disc_diameter, rel=0.1)


def test_landmarks_agree_with_those_marked_in_idrid(screener, data):
    for record in [r for r in public_records(data) if r.points and r.camera == "idrid"][-3:]:
        retina = screener.batch_pipeline.read(record.image)
        found = retina.shared(find_landmarks)
        for name, point in record.points.items():
            marked = retina.view.frame.to_working(np.array(point))
            assert math.dist(getattr(found, name), marked) < USUAL_DISC_DIAMETER / 2
