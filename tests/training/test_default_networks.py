from dataclasses import replace

import pytest
from PIL import Image

from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.model.store import load_model
from mrgpu.training.workbench import Options, Workbench

recipe = pytest.importorskip("mrgpu.training.default_networks")
network = pytest.importorskip("mrgpu.training.network")


def test_no_network_learns_a_held_out_patient_or_a_camera_that_it_leaves_out(tmp_path, monkeypatch):
    healthy = Record(RETINA, "", "", {"hemorrhage": None}, diseased=False)
    patients = [replace(healthy, patient=str(number)) for number in range(20)]
    held_out = next(filter(recipe.is_held_out, patients))
    taught = [record for record in patients if not recipe.is_held_out(record)]
    records = []
    for record, camera in zip(
        [held_out, *taught], ["idrid", "idrid", "hygd", "grape"], strict=False
    ):
        Image.open(RETINA).rotate(len(records)).save(path := tmp_path / f"{len(records)}.jpg")
        records.append(replace(record, image=path, camera=camera))
    model, seen = load_model(), []
    shipped = dict(zip((recipe.DETAIL, recipe.CONTEXT), model.segmenters, strict=True))

    def plan(bench, kind, schedule, net, examples, split):
        seen.append((split, {(e.record.patient, e.record.camera) for e in examples}))

    monkeypatch.setattr(recipe, "new_network", lambda *_: None)
    monkeypatch.setattr(recipe, "finished", lambda kind, *_: shipped[kind])
    monkeypatch.setattr(recipe, "plan", plan)
    monkeypatch.setattr(recipe, "train_together", lambda *_: None)
    monkeypatch.setattr(recipe, "_SIMULATED", 1)
    bench = Workbench(Options(tmp_path, device="cpu", threads=1))
    examples = recipe.prepare(bench, records, model)
    assert sum(example.record.simulated for example in examples) == 3
    assert list(recipe.train_networks(bench, examples)) == [*recipe.SPLITS, recipe.FINAL]
    assert len(seen) == 4 + 4
    for split, learned in seen:
        assert learned == {(r.patient, r.camera) for r in records[1:] if not split.leaves_out(r)}
        assert len(learned) == (3 if split == recipe.FINAL else 2)
