from dataclasses import replace

import numpy as np

from mrgpu.datasets.manifest import read_records
from mrgpu.review.format1 import Mark
from tests.report.cases import SECOND, decide, review, square, training_masks, two_fields


def box(size, x, y, side):
    mask = np.zeros((size, size), bool)
    mask[y - side // 2 : y + side // 2 + 1, x - side // 2 : x + side // 2 + 1] = True
    return mask


def test_only_what_was_decided_is_known(out, entries):
    decide(out, entries, review(entries[0], accepted=(0,), rejected=(2,)))
    rows = training_masks(out)
    assert list(rows) == ["first.jpg"]
    row = rows["first.jpg"]
    assert np.array_equal(row["hemorrhage_mask"], box(900, 200, 300, 40))
    assert np.array_equal(row["hemorrhage_known_mask"], box(900, 200, 300, 40))
    assert not row["whitening_mask"].any()
    assert np.array_equal(row["whitening_known_mask"], box(900, 250, 650, 80))
    assert row["discoloration_mask"] == row["discoloration_known_mask"] == ""


def test_undecided_lesions_stay_unknown_in_a_searched_photograph(out, entries):
    decide(out, entries, review(entries[0], accepted=(0,), complete=("hemorrhage",)))
    known = training_masks(out)["first.jpg"]["hemorrhage_known_mask"]
    assert not known[box(900, 600, 300, 80)].any()
    assert known[box(900, 200, 300, 100)].all()
    assert known[box(900, 450, 600, 300)].all()


def test_a_lesion_from_another_view_never_trains_as_healthy(out, entries):
    signs = ("hemorrhage", "whitening", "discoloration")
    first = review(entries[0], rejected=(0, 1, 2), complete=signs)
    added = (Mark("whitening", "", square(600, 600, 60)),)
    second = review(entries[1], warp=SECOND, rejected=(1,), added=added, fovea=(640, 470))
    decide(out, entries, first, second)
    rows = training_masks(out)
    assert np.array_equal(rows["second.jpg"]["whitening_mask"], box(450, 150, 300, 30))
    assert (rows["second.jpg"]["fovea_x"], rows["second.jpg"]["fovea_y"]) == ("170", "235")
    row = rows["first.jpg"]
    assert row["hemorrhage_mask"] == row["discoloration_mask"] == "none"
    assert not row["whitening_known_mask"][box(900, 600, 600, 80)].any()
    assert row["whitening_known_mask"][box(900, 250, 650, 80)].all()


def test_a_hole_in_an_accepted_lesion_is_not_labelled(out, entries):
    ring = replace(entries[0].finding.lesions[2], holes=(square(250, 650, 40),))
    entry = replace(entries[0], finding=replace(entries[0].finding, lesions=(ring,)))
    decide(out, [entry], review(entry, accepted=(0,)))
    mask = training_masks(out)["first.jpg"]["whitening_mask"]
    assert mask[650, 215] and not mask[box(900, 250, 650, 36)].any()


def test_a_moved_landmark_alone_labels_nothing(out, entries):
    assert decide(out, entries, review(entries[0], disc=(100, 400))).reviewed
    assert not (out / "training").exists()


def test_training_reads_the_manifest(out, tmp_path):
    entries = two_fields(tmp_path, patient="=1+1")
    first = review(entries[0], accepted=(0,), rejected=(2,), complete=("discoloration",))
    decide(out, entries, first)
    (record,) = read_records(out / "training" / "manifest.csv", tmp_path, threads=1)
    assert (record.image, record.patient) == (entries[0].file, "'=1+1")
    assert record.shows("hemorrhage")
    assert record.shows("whitening") is None
    assert record.shows("discoloration") is False
