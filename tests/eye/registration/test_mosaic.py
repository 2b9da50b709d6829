from dataclasses import replace

import cv2
import numpy as np
import pytest

from mrgpu.cli import main
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.reading import Reading
from mrgpu.eye.registration.layout import Atlas, lay_out
from mrgpu.eye.registration.mosaic import blend, covering, read_views
from mrgpu.eye.registration.synthetic import video_fields
from mrgpu.io.images import read_photograph
from mrgpu.retina.frame import read_view
from tests.eye.fields import cut_ring, errors, save
from tests.eye.findings import RULE, circle, entry, ungradable


@pytest.fixture(scope="module")
def ring(view, tmp_path_factory):
    """Six fields, of which the opposite ones do not overlap, and then one of another eye."""
    rng = np.random.default_rng(0)
    fields = cut_ring(view.pixels, 6, rng, share=0.23)
    photographs = [field.photograph(view.pixels, rng) for field in fields]
    return fields, save(tmp_path_factory.mktemp("ring"), [*photographs, photographs[0][::-1]])


@pytest.fixture(scope="module")
def layout(ring):
    return lay_out([*(entry(name=str(file)) for file in ring[1]), ungradable(), entry(name="gone")])


def test_every_pair_of_neighbors_agrees_in_the_joint_frame(ring, layout):
    warps = dict(layout.groups[0])
    assert sorted(warps) == list(range(6))
    for a, b in zip(range(6), np.roll(range(6), 1), strict=True):

        class Across:
            def apply(self, points, back=warps[a], onward=warps[b]):
                return back.invert(onward.apply(points))

        assert errors(Across(), ring[0][a], ring[0][b]).mean() < 2


def test_what_cannot_be_placed_has_a_group_and_a_reason(layout):
    assert [[number for number, _ in group] for group in layout.groups[1:]] == [[6], [8]]
    assert dict(layout.reasons).keys() == {6, 8}
    assert "another eye" in dict(layout.reasons)[6]


def test_many_frames_in_any_order_are_joined_with_few_matches(view, tmp_path):
    rng = np.random.default_rng(0)
    fields = video_fields(view.pixels.shape[0], 24, rng)
    rng.shuffle(fields)
    frames = [field.photograph(view.pixels, rng) for field in fields]
    files = save(tmp_path, [frames[0][::-1], *frames])
    atlas = Atlas(dict(enumerate(map(Reading, files))), threads=1)
    main, [(stranger, _)] = atlas.layout().groups
    assert stranger == 0 and len(atlas.matches) < 3 * len(files)
    for number, warp in main:
        assert errors(warp, fields[main[0][0] - 1], fields[number - 1], False).mean() < 6


def test_of_many_fields_only_those_that_add_retina_are_painted():
    edges = [np.array(circle(x, 0, 400)) for x in [0] * 70 + [600] * 70 + [-600]]
    assert sorted(covering(edges)) == [0, 70, 140]


def test_blending_undoes_unequal_exposures(ring, layout):
    numbers, warps = zip(*layout.groups[0], strict=True)
    views = [read_view(ring[1][number]) for number in numbers]
    dimmed = [replace(views[0], pixels=views[0].pixels // 2), *views[1:]]
    even, uneven = (blend(each, warps, 700).pixels[..., 0] for each in (views, dimmed))
    ratio = uneven[even > 60] / even[even > 60]
    assert np.ptp(np.percentile(ratio, (1, 99))) < 0.04


def test_a_mosaic_shows_each_place_where_its_grid_says(ring, layout):
    numbers, warps = zip(*layout.groups[0], strict=True)
    marked = read_photograph(ring[1][numbers[2]]).pixels.copy()
    cv2.circle(marked, (380, 420), 8, (0, 0, 255), -1)
    views = [read_view(marked if n == numbers[2] else ring[1][n]) for n in numbers]
    mosaic = blend(views, warps, 900)
    blue = np.argwhere(mosaic.pixels[..., 2] > mosaic.pixels[..., 0]).mean(0)[::-1]
    assert max(mosaic.pixels.shape) == 900
    np.testing.assert_allclose(blue, mosaic.grid.to_pixels(warps[2].apply([(380, 420)]))[0], atol=1)


@pytest.mark.parametrize(("disc_diameter", "width"), [(110.0, 1200), (55.0, 2400)])
def test_a_ready_made_mosaic_is_drawn_at_the_scale_of_its_disc(ring, disc_diameter, width):
    one = entry(name=str(ring[1][0]), disc_diameter_px=disc_diameter)
    fields = assess_eye([one], None, RULE).charts[0].fields
    mosaic = blend(read_views(fields, None), [fields[0].warp], 4000)
    assert mosaic.pixels.shape[1] == pytest.approx(width, rel=0.05)


def test_the_command_names_what_it_left_out_and_replaces_nothing(ring, tmp_path, caplog, capsys):
    files, out = [str(ring[1][n]) for n in (0, 1, 6)], tmp_path / "new" / "eye.jpg"
    assert main(["mosaic", *files, "--out", str(out), "--threads", "1"]) == 1
    assert f"left out {files[2]}" in caplog.text
    assert max(read_photograph(out).shape) > 1400
    assert main(["mosaic", *files, "--out", str(out)]) == 2
    assert "already exists" in capsys.readouterr().err


def test_the_command_refuses_unrelated_photographs(ring, tmp_path, capsys):
    assert main(["mosaic", str(ring[1][0]), str(ring[1][6]), "--out", str(tmp_path / "m.png")]) == 2
    assert "another eye" in capsys.readouterr().err
    assert not (tmp_path / "m.png").exists()
