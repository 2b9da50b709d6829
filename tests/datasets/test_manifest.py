import numpy as np
import pytest
from PIL import Image

from mrgpu.datasets.annotation import PALETTE
from mrgpu.datasets.manifest import read_records
from mrgpu.datasets.records import assign_folds
from mrgpu.errors import ManifestError
from mrgpu.io.images import read_mask

SHAPE = (60, 80)


@pytest.fixture
def read(tmp_path):
    for index, name in enumerate("abcd"):
        Image.new("RGB", SHAPE[::-1], (250, 40 + index, 10)).save(tmp_path / f"{name}.png")
    Image.fromarray(np.eye(*SHAPE, dtype=bool)).save(tmp_path / "mask.png")
    Image.new("L", SHAPE[::-1]).save(tmp_path / "blank.png")
    Image.new("L", (8, 6)).save(tmp_path / "small.png")

    def read(text, **options):
        (tmp_path / "m.csv").write_text(text)
        return read_records(tmp_path / "m.csv", tmp_path / "cache", **options)

    return read


def test_an_empty_cell_is_unknown_and_none_is_absent(read):
    records = read("image,hemorrhage_mask\na.png,mask.png\nb.png,\nc.png,None\nd.png,blank.png\n")
    assert [record.shows("hemorrhage") for record in records] == [True, None, False, False]
    assert [record.shows("whitening") for record in records] == [None] * 4
    assert [record.diseased for record in records] == [True, None, None, None]


def test_british_spelling_is_read_and_a_misspelt_column_is_named(read, caplog):
    (record,) = read("image,Haemorrhage mask,whitning_mask,mr\na.png,mask.png,none,1\n")
    assert record.shows("hemorrhage")
    assert caplog.messages[-1].endswith("are not used: whitning_mask")


def test_a_sign_absent_from_part_of_the_retina_is_still_unknown(read):
    (record,) = read("image,whitening_mask,whitening_known_mask\na.png,none,mask.png\n")
    assert record.shows("whitening") is None


def test_every_bad_row_is_reported_at_once(read):
    with pytest.raises(ManifestError) as raised:
        read("image,hemorrhage_mask,mr\ngone.png,,\na.png,small.png,\nb.png,,maybe\nc.png,,1\n")
    first, second, third = str(raised.value).splitlines()
    assert "line 2" in first and "gone.png" in first
    assert "8x6" in second and "80x60" in second
    assert "'maybe'" in third


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("image,Study ID,mr\na.png,1,0\n", "give that name to 'study_id'"),
        ("image\na.png\n", "no labels"),
        ("image,patient,mr\na.png,1,0\na.png,2,0\n", "same photo"),
    ],
)
def test_a_useless_or_leaking_manifest_is_refused(read, text, problem):
    with pytest.raises(ManifestError, match=problem):
        read(text)


@pytest.mark.parametrize("ground", [(0, 0, 0), (255, 255, 255), (250, 40, 10)])
def test_an_annotation_is_split_by_color(read, tmp_path, ground):
    picture = np.full((*SHAPE, 3), ground, np.uint8)
    picture[:10, :20], picture[20:30, :10] = (255, 0, 0), (10, 10, 245)
    Image.fromarray(picture).save(tmp_path / "marks.png")
    (record,) = read("image,annotation\na.png,marks.png\n")
    assert read_mask(record.masks["hemorrhage"], SHAPE).sum() == 200
    assert read_mask(record.masks["whitening"], SHAPE).sum() == 100
    assert record.shows("discoloration") is False


def test_a_mark_in_an_unknown_color_must_be_named(read, tmp_path):
    picture = np.zeros((*SHAPE, 3), np.uint8)
    picture[10:12, 10:60] = (128, 255, 128)
    Image.fromarray(picture).save(tmp_path / "marks.png")
    with pytest.raises(ManifestError, match="#80ff80"):
        read("image,annotation\na.png,marks.png\n")
    palette = {**PALETTE, "ignore": [(128, 255, 128)]}
    assert read("image,annotation\na.png,marks.png\n", palette=palette)[0].diseased is False


def test_a_patient_is_never_in_two_folds(read):
    records = read("image,patient,mr\na.png,1,0\nb.png,2,1\nc.png,1,1\nd.png,3,0\n")
    for seed in range(5):
        fold = assign_folds(records, 3, seed)
        assert fold[0] == fold[2] and len(set(fold)) == 3
