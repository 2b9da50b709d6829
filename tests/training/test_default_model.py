from dataclasses import replace

import pytest
from PIL import Image

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.store import load_model
from mrgpu.training import fit
from mrgpu.training.workbench import Options, Workbench

default_model = pytest.importorskip("mrgpu.training.default_model")


def test_no_network_is_taught_its_own_fold_or_an_unseen_camera(tmp_path, monkeypatch):
    records = []
    for number, camera in enumerate("aab"):
        Image.open(RETINA).rotate(number).save(path := tmp_path / f"{number}.jpg")
        records.append(Record(path, str(number), camera, {"hemorrhage": None}, diseased=number > 0))
    taught = []

    def plan_lesson(bench, course, net, share, k):
        taught.append((course.name, k, {record.patient for record, _ in share}))

    network = load_model().network
    reopen = pytest.importorskip("mrgpu.training.network").reopen
    monkeypatch.setattr(default_model.pretrained, "pretrained_network", lambda _: reopen(network))
    monkeypatch.setattr(default_model, "plan_lesson", plan_lesson)
    monkeypatch.setattr(default_model, "train_together", lambda *_: None)
    bench = Workbench(Options(tmp_path, device="cpu", threads=1))
    folds, shares = default_model.train_networks(bench, records)

    fold_of = {record.patient: k for record, k in zip(folds.records, folds.fold, strict=True)}
    assert [record.patient for record in folds.records if record.simulated] == ["0"]
    assert len(taught) == 1 + 3 + 4
    for _, k, patients in taught[1:]:
        assert patients == {patient for patient in fold_of if fold_of[patient] != k}
    default_model.train_without(bench, shares, ["a"])
    assert taught[-1][2] == {"2"}
    patients = dict(enumerate(record.patient for record in folds.records))
    assert fit._without(replace(folds, unseen_camera="a"), 3, patients) == ["2"]
