import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from mrgpu import Screener
from mrgpu.core.samples import RETINA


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
