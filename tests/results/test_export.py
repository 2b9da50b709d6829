import csv
import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mrgpu.core.files import digest_of
from mrgpu.core.finding import Lesion
from mrgpu.errors import MrgpuError
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.results import rows
from mrgpu.results.export.folder import export
from mrgpu.results.export.outlines import polygon
from tests.eye.findings import RULE, circle, spot, ungradable
from tests.results.runs import decided

THREAD = Lesion("discoloration", 500, 200, 600, 0.9, "white", outline=((400, 200), (600, 200)))
RING = replace(spot(300, 500, 60, "whitening"), holes=(circle(300, 500, 30),), area_px=8482)
VIEWS = {
    "one/a.png": [spot(300, 300, 30), spot(300, 300, 8), spot(300, 300, 8), spot(5, 400)],
    "two/A.png": [RING, spot(300, 500, 15), replace(THREAD, odds=2)],
    "two/=clear.png": [spot(300, 300, 3)],
}


@pytest.fixture
def eyes(tmp_path):
    entries = [ungradable()]
    for name, lesions in VIEWS.items():
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        Image.new("RGB", (900, 800)).save(file)
        entries.append(replace(decided(lesions, name), file=file, digest=digest_of(file)))
    return [(assess_eye([entry], None, RULE), [entry]) for entry in entries]


@pytest.fixture
def counted(eyes):
    found = [row for each in eyes for row in rows.lesion_rows(*each) if row["counted"] == "yes"]
    assert len(found) == 7
    return found


def index(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore:__array__")
def test_pycocotools_reads_each_counted_lesion_in_its_place(eyes, counted, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    assert export(eyes, "coco", tmp_path / "out").lesions == len(counted)
    data = coco.COCO(tmp_path / "out/coco.json")
    assert [(i["file_name"], i["width"], i["height"]) for i in data.imgs.values()] == [
        (name, 900, 800) for name in VIEWS
    ]
    for found, row in zip(data.anns.values(), counted, strict=True):
        assert data.imgs[found["image_id"]]["file_name"] == row["path"]
        assert data.cats[found["category_id"]]["name"] == row["kind"]
        assert min(found["bbox"]) >= 0
        if row["x"] > 10:
            pixels = np.argwhere(data.annToMask(found))
            assert pixels.mean(0) == pytest.approx((row["y"], row["x"]), abs=0.3)
            assert len(pixels) == pytest.approx(row["area_px"], rel=0.15)


def test_geojson_is_valid_and_has_what_qupath_reads(eyes, counted, tmp_path):
    geojson = pytest.importorskip("geojson")
    export(eyes, "geojson", tmp_path / "out")
    listed = index(tmp_path / "out/geojson.csv")
    assert [row["file"] for row in listed] == ["a.geojson", "A-2.geojson", "_clear.geojson"]
    files = [geojson.loads((tmp_path / "out" / row["file"]).read_text()) for row in listed]
    assert all(file.is_valid for file in files)
    assert [len(file.features) for file in files] == [4, 3, 0]
    for feature, row in zip((f for file in files for f in file.features), counted, strict=True):
        shape = shapely.from_geojson(json.dumps(feature))
        assert shape.centroid.coords[0] == pytest.approx((row["x"] + 0.5, row["y"] + 0.5), abs=0.2)
        assert shape.area == pytest.approx(row["area_px"], rel=0.15)
        assert feature.properties["objectType"] == "annotation"
        assert feature.properties["classification"]["name"] == row["kind"]


def test_label_images_keep_every_lesion_even_under_another(eyes, counted, tmp_path):
    export(eyes, "masks", tmp_path / "out")
    expected = Counter((row["path"], row["kind"]) for row in counted)
    listed = index(tmp_path / "out/masks.csv")
    assert len(listed) == 9
    for row in listed:
        labels = np.array(Image.open(tmp_path / "out" / row["file"]))
        assert labels.shape == (800, 900)
        assert int(row["lesions"]) == expected[row["path"], row["kind"]]
        assert np.unique(labels).tolist() == list(range(int(row["lesions"]) + 1))
    labels = np.array(Image.open(tmp_path / "out/A-2-whitening.png"))
    assert np.argwhere(labels).mean(0) == pytest.approx((500, 300), abs=0.1)
    assert np.count_nonzero(labels) == pytest.approx(RING.area_px, rel=0.05)


def test_nothing_is_replaced_or_half_written(eyes, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "A-2.geojson").write_text("mine")
    with pytest.raises(MrgpuError, match="already exists"):
        export(eyes, "geojson", out)
    assert [(file.name, file.read_text()) for file in out.iterdir()] == [("A-2.geojson", "mine")]


def test_a_changed_photograph_is_named_and_left_out(eyes, tmp_path, caplog):
    Image.new("RGB", (90, 80)).save(tmp_path / "one/a.png")
    done = export(eyes, "coco", tmp_path / "out")
    assert (done.photographs, done.missing) == (2, 1)
    assert "one/a.png has changed" in caplog.text


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 12)] * 2), min_size=1, max_size=9), st.integers(1, 200))
def test_any_outline_gives_one_valid_polygon_around_it(corners, area):
    shape = polygon(Lesion("hemorrhage", 6, 6, area, 1, outline=tuple(corners)))
    assert shape.is_valid
    assert shapely.contains_xy(shape, *(np.array(corners) + 0.5).T).all()
