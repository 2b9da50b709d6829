import copy
import io
import itertools
import pickle
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from mrgpu import MrgpuError, Screener
from mrgpu.core.samples import RETINA
from mrgpu.screening import screener as screener_module
from tests.io.dicoms import write_dicom


@pytest.fixture(scope="module")
def finding(screener):
    return screener.analyze(RETINA)


def test_a_healthy_eye_has_no_signs(finding):
    assert (finding.status, finding.result, finding.signs) == ("ok", "no_signs", ())
    assert finding.laterality == "left"


def test_maps_are_likelihoods_at_the_size_of_the_photograph(finding):
    assert set(finding.maps) == {"hemorrhage", "whitening", "discoloration", "vessels"}
    for plane in finding.maps.values():
        assert (plane.dtype, plane.shape) == (np.float32, (1411, 1411))
        assert 0 <= plane.min() < plane.max() <= 1


def test_an_array_and_more_threads_give_the_same_finding(finding):
    other = Screener(device="cpu", threads=3).analyze(np.asarray(Image.open(RETINA)))
    assert replace(other, path=finding.path) == finding


def test_many_are_screened_lazily_in_order_past_a_bad_one(screener, finding, tmp_path):
    endless = itertools.chain([RETINA, tmp_path / "gone.jpg"], itertools.repeat(tmp_path))
    first, second = itertools.islice(screener.analyze_many(endless), 2)
    assert first == finding
    assert np.array_equal(first.maps["vessels"], finding.maps["vessels"])
    assert (second.status, second.result, second.mr_score) == ("error", None, None)


@pytest.mark.parametrize(("method", "all_signs"), [("2012", False), ("2017", True)])
def test_a_paper_reports_only_the_signs_that_it_assesses(method, all_signs):
    finding = Screener(device="cpu", threads=1, method=method).analyze(RETINA)
    assert 0 <= finding.hemorrhage_score < 1
    assert (finding.whitening_score is not None) == all_signs
    assert (finding.discoloration_score is not None) == all_signs


@pytest.mark.parametrize(
    "option", [{"device": "gpu"}, {"method": "2020"}, {"field_degrees": 0}, {"threads": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Screener(**option)


def test_real_hemorrhages_are_found(screener, data):
    finding = screener.analyze(data / "idrid-lesions" / "images" / "IDRiD_03.jpg")
    assert "hemorrhage" in finding.signs
    assert finding.hemorrhage_count > 20


def test_a_dark_patch_is_left_out_of_the_lit_retina(screener, finding):
    pixels = cv2.circle(np.array(Image.open(RETINA)), (750, 700), 150, (20, 12, 8), cv2.FILLED)

    def is_lit(found):
        edges = [np.float32(edge) for edge in found.lit_outlines]
        return sum(cv2.pointPolygonTest(edge, (750, 700), False) > 0 for edge in edges) % 2

    assert is_lit(finding)
    assert not is_lit(screener.analyze(pixels))


def test_a_finding_is_pickled_and_copied_with_its_maps(screener, finding):
    (lazy,) = screener.analyze_many(str(RETINA))  # One path is not a list of letters.
    assert len(pickle.dumps(lazy)) < 200_000
    for twin in (*pickle.loads(pickle.dumps([finding, lazy])), copy.deepcopy(finding)):
        assert twin == finding and set(twin.maps) == set(finding.maps)
        assert np.array_equal(twin.maps["vessels"], finding.maps["vessels"])


def test_open_files_and_pil_images_give_the_finding_of_the_path(screener, finding):
    def sources():
        with RETINA.open("rb") as file:
            yield file
        with Image.open(RETINA) as image:
            yield image.convert("RGBA")
        yield file

    from_file, from_image, closed = screener.analyze_many(sources())
    assert from_file == finding == replace(from_image, path=finding.path)
    assert closed.status == "error"
    assert screener.analyze(io.BytesIO(b"text")).status == "error"


def test_a_later_map_is_never_that_of_another_picture(screener, tmp_path):
    (found,) = screener.analyze_many([shutil.copy(RETINA, tmp_path / "a.jpg")])
    Image.open(RETINA).rotate(90).save(tmp_path / "a.jpg")
    with pytest.raises(MrgpuError, match="has changed"):
        found.maps["vessels"]
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(MrgpuError, match="cannot read"):
        found.maps["vessels"]


def test_a_later_map_falls_back_from_a_full_gpu(screener, finding, monkeypatch):
    (found,) = screener.analyze_many([RETINA])

    def admit(work):
        raise MemoryError

    monkeypatch.setattr(screener.batch_pipeline.backend, "name", "cuda:0")
    monkeypatch.setattr(screener.batch_pipeline.backend, "admit", admit)
    assert np.array_equal(found.maps["vessels"], finding.maps["vessels"])


@pytest.mark.parametrize(("given", "used"), [(None, 30), (40, 40)])
def test_a_dicom_files_field_of_view_sets_the_scale_unless_overridden(
    given, used, screener, tmp_path
):
    file = write_dicom(tmp_path / "a", np.asarray(Image.open(RETINA)), HorizontalFieldOfView=30)
    _, examination = screener_module.analyze(screener.batch_pipeline, file, field_degrees=given)
    assert max(examination.retina.view.frame.size) == pytest.approx(1200 * used / 47.5, rel=0.02)
