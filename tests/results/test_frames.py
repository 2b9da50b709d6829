import shutil

import pytest

import mrgpu
from tests.results.runs import KEPT, PATIENTS


def test_labels_come_back_as_they_were_given(written):
    results = mrgpu.open_results(written)
    for table in (results.images, results.eyes, results.patients):
        assert tuple(table.patient) == PATIENTS
        assert set(table.visit) == {"01"}
        assert tuple(table.ward) == KEPT["ward"]
    assert list(results.images.path[:2]) == ['a, "b"\n.jpg', "@é.jpg"]


def test_numbers_are_numbers_and_unknown_is_missing(written):
    results = mrgpu.open_results(str(written))
    assert results.eyes.hemorrhage_count.dtype == results.eyes.beds.dtype == "Int64"
    assert results.eyes.hemorrhage_count.fillna(-1).tolist() == [7, 2, 0, -1]
    assert results.patients.age.sum() == 13.5
    assert results.lesions.x.min() == 200
    assert results.changes.hemorrhage_resolved.tolist() == [1]
    assert results.lesion_changes.status.tolist() == ["resolved"]


def test_grades_compare_by_severity_and_not_seen_is_no_grade(written):
    eyes = mrgpu.open_results(written).eyes
    assert (eyes.hemorrhages >= "1 to 5").tolist() == [True, True, False, False]
    assert eyes.hemorrhages.max() == "6 to 20"
    assert eyes.macular_whitening.isna().tolist() == [False, False, True, True]
    assert (eyes.macular_whitening <= "none").tolist() == [True, False, False, False]


def test_a_run_with_no_codebook_is_typed_too(written, tmp_path):
    copy = shutil.copytree(written, tmp_path / "copy", ignore=shutil.ignore_patterns("*.json"))
    eyes = mrgpu.open_results(copy).eyes
    assert eyes.patient[0] == "007"
    assert eyes.hemorrhages.cat.ordered


@pytest.mark.parametrize("edit", [(b"6 to 20", b"20-Jun"), (b",", b";"), (b",7,", b",x,")])
def test_a_table_that_was_edited_is_explained(written, tmp_path, edit):
    eyes = shutil.copytree(written, tmp_path / "copy") / "eyes.csv"
    eyes.write_bytes(eyes.read_bytes().replace(*edit))
    with pytest.raises(mrgpu.MrgpuError, match=r"eyes\.csv.*writes it again"):
        _ = mrgpu.open_results(eyes.parent).eyes


def test_a_folder_with_no_run_is_explained(tmp_path):
    with pytest.raises(mrgpu.MrgpuError, match="holds no results"):
        mrgpu.open_results(tmp_path)
