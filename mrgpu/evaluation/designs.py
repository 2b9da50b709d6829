"""Ways to split photographs into folds. A patient is never on both sides of one."""

from collections.abc import Callable

import numpy as np

from mrgpu.datasets.records import Record, assign_folds
from mrgpu.errors import MrgpuError

PERMUTATIONS = 14

Split = tuple[list[Record], list[Record]]
"""The records to train on, and those to test on."""


def split(records: list[Record], design: str, folds: int, seed: int) -> list[Split]:
    """`design` is "crossover", "patient", "camera" or "k-fold", which alone uses `folds`."""
    if design == "k-fold" and folds < 2:
        raise MrgpuError(f"k-fold needs at least 2 folds, got {folds}")
    patients = sorted({record.patient for record in records})
    if design == "camera":
        cameras = sorted({record.camera for record in records})
        _need(2, len(cameras), "cameras", design)
        return _hold_out(records, lambda record: record.camera, [{name} for name in cameras])
    _need(
        {"crossover": 3, "patient": 2, "k-fold": folds}[design],
        len(patients),
        "patients",
        design,
    )
    if design == "crossover":
        groups = _pairs(np.random.default_rng(seed).permutation(patients).tolist())
    elif design == "patient":
        groups = [{patient} for patient in patients]
    else:
        groups = [set() for _ in range(folds)]
        for record, fold in zip(records, assign_folds(records, folds, seed), strict=True):
            groups[fold].add(record.patient)
    return _hold_out(records, lambda record: record.patient, groups)


def _need(least: int, count: int, things: str, design: str) -> None:
    if count < least:
        raise MrgpuError(
            f"the {design} design needs at least {least} {things}, and the manifest has {count}"
        )


def _pairs(patients: list[str]) -> list[set[str]]:
    """Neighbors around a ring, disjoint ones first. With the paper's 14, each is tested twice."""
    ring = [{patients[i], patients[(i + 1) % len(patients)]} for i in range(len(patients))]
    return (ring[::2] + ring[1::2])[:PERMUTATIONS]


def _hold_out(
    records: list[Record], key: Callable[[Record], str], groups: list[set[str]]
) -> list[Split]:
    splits = []
    for group in groups:
        test = [record for record in records if key(record) in group]
        tested = {record.patient for record in test}
        train = [record for record in records if record.patient not in tested]
        if not train:
            raise MrgpuError(
                f"holding out {', '.join(sorted(group))} leaves no other patient to train on"
            )
        splits.append((train, test))
    return splits
