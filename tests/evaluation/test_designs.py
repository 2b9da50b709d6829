from collections import Counter
from pathlib import Path

import pytest

from mrgpu.datasets.records import Record
from mrgpu.errors import MrgpuError
from mrgpu.evaluation.designs import split
from mrgpu.evaluation.plan import DESIGNS


def cohort(patients):
    """Three photographs each. The first patient was photographed with both cameras."""
    return [
        Record(Path(f"{patient}-{view}.jpg"), str(patient), "ab"[(patient or view) % 2])
        for patient in range(patients)
        for view in range(3)
    ]


@pytest.mark.parametrize(
    ("design", "folds", "tests"),
    [("crossover", 14, 2), ("patient", 14, 1), ("k-fold", 4, 1), ("camera", 2, 1)],
)
def test_every_photograph_is_tested_and_no_patient_is_on_both_sides(design, folds, tests):
    records = cohort(14)
    splits = split(records, design, 4, 0)
    assert len(splits) == folds
    tested = Counter(record.image for _, test in splits for record in test)
    assert tested == {record.image: tests for record in records}
    for train, test in splits:
        held = {record.patient for record in test}
        assert train == [record for record in records if record.patient not in held]


@pytest.mark.parametrize(("patients", "folds", "tested"), [(3, 3, 3), (14, 14, 14), (40, 14, 28)])
def test_the_crossover_holds_out_different_pairs(patients, folds, tested):
    splits = split(cohort(patients), "crossover", 5, 1)
    pairs = {frozenset(record.patient for record in test) for _, test in splits}
    assert [len(pair) for pair in pairs] == [2] * folds
    assert len(frozenset().union(*pairs)) == tested


def test_the_seed_decides_the_folds():
    first, again, other = (split(cohort(9), "k-fold", 3, seed) for seed in (0, 0, 1))
    assert first == again != other


@pytest.mark.parametrize("design", DESIGNS)
def test_one_patient_is_too_few(design):
    with pytest.raises(MrgpuError, match="patient"):
        split(cohort(1), design, 5, 0)
