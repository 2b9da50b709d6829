"""`mrgpu train`, on simulated blots over the demo photograph."""

import sys

import numpy as np
import pytest
from PIL import Image

from mrgpu import Screener
from mrgpu.cli import main
from mrgpu.core.samples import RETINA
from mrgpu.model.store import load_model
from mrgpu.retina.frame import read_view
from mrgpu.screening.pipeline import Pipeline
from mrgpu.simulation import Scene, add_blots


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, view = tmp_path_factory.mktemp("train"), read_view(RETINA)
    scene, lines = Scene(view, np.zeros_like(view.mask), None, None), ["image,hemorrhage_mask"]
    for seed in range(3):
        simulation = add_blots(scene, 25, np.random.default_rng(seed))
        Image.fromarray(simulation.pixels).save(folder / f"{seed}.jpg", quality=95)
        Image.fromarray(simulation.covers["hemorrhage"] > 127).save(folder / f"{seed}.png")
        lines += [f"{seed}.jpg,{seed}.png"] * (seed < 2)
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder


def train(folder, name, *options, manifest="manifest.csv"):
    arguments = [folder / manifest, "--out", folder / name, "--cache", folder / "cache"]
    return main(["train", *map(str, arguments), "--device", "cpu", "--threads", "1", *options])


def test_training_learns_the_labelled_sign_and_keeps_the_others(folder, monkeypatch, capsys):
    assert train(folder, "model.npz", "--steps", "0") == 0
    base, model = load_model(), load_model(folder / "model.npz")
    assert len(model.segmenters) == len(base.segmenters)
    assert 2000 < len(model.reference.labels) < len(base.reference.labels)
    assert len(model.provenance.photographs) == len(base.provenance.photographs) + 2
    assert "2 with this sign marked" in model.provenance.trained_on["hemorrhage"]
    assert model.provenance.trained_on["whitening"] == base.provenance.trained_on["whitening"]
    for name in ("whitening/units", "discoloration/units"):
        np.testing.assert_array_equal(model.linear[name].weights, base.linear[name].weights)
    finding = Screener(folder / "model.npz", "cpu", threads=1).analyze(folder / "2.jpg")
    assert 20 <= finding.hemorrhage_count <= 30

    assert "specific thresholds: hemorrhage 0." in capsys.readouterr().out

    assert train(folder, "model.npz") == 2
    assert "--overwrite" in capsys.readouterr().err

    monkeypatch.setattr(Pipeline, "read", None)  # Everything must now come from the cache.
    assert train(folder, "again.npz", "--steps", "0") == 0
    again = load_model(folder / "again.npz")
    assert (again.scorings, again.rules) == (model.scorings, model.rules)


def test_fine_tuning_changes_only_the_heads_with_labels(folder):
    pytest.importorskip("torch")
    assert train(folder, "tuned.npz", "--steps", "2") == 0
    screeners = (Screener(path, "cpu", threads=1) for path in (None, folder / "tuned.npz"))
    before, after = (screener.batch_pipeline.read(RETINA) for screener in screeners)
    assert not np.array_equal(before.logits("hemorrhage"), after.logits("hemorrhage"))
    for head in ("whitening", "white_vessel", "vessels"):
        np.testing.assert_array_equal(before.logits(head), after.logits(head))


@pytest.mark.parametrize("command", [["train"], ["evaluate", "--cross-validate=k-fold"]])
def test_steps_without_pytorch_are_refused_at_once(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert main([*command, "labels.csv", "--out", str(tmp_path / "new"), "--steps=1"]) == 2
    assert "train extra" in capsys.readouterr().err


def test_labels_on_lesions_alone_and_a_black_frame_refit_nothing(folder, caplog):
    Image.new("RGB", (600, 400)).save(folder / "black.png")
    rows = ["0.jpg,0.png,0.png", "1.jpg,1.png,1.png", "black.png,none,"]
    (folder / "partial.csv").write_text(
        "\n".join(["image,hemorrhage_mask,hemorrhage_known_mask", *rows])
    )
    assert train(folder, "partial.npz", "--steps", "0", manifest="partial.csv") == 0
    assert "black.png is left out" in caplog.text
    assert "hemorrhage is not refitted" in caplog.text
    assert load_model(folder / "partial.npz").scorings == load_model().scorings


def test_a_finished_run_gives_the_thresholds_that_screening_again_would(
    folder, tmp_path, monkeypatch, capsys
):
    # Calling the blotted eyes healthy makes them false alarms, so the thresholds must rise.
    (folder / "mr.csv").write_text("image,mr\n0.jpg,0\n1.jpg,0\n2.jpg,0")
    results = ["--results", str(tmp_path)]
    screen = ["screen", "--manifest", str(folder / "mr.csv"), "--out", str(tmp_path)]
    assert main([*screen, "--device", "cpu", "--threads", "1", "--pages", "0"]) == 0
    assert train(folder, "screened.npz", manifest="mr.csv") == 0
    monkeypatch.setattr(Pipeline, "read", None)
    assert train(folder, "from-run.npz", *results, manifest="mr.csv") == 0
    base, again, from_run = (
        load_model(path).rules["default"]["specific"].thresholds
        for path in (None, folder / "screened.npz", folder / "from-run.npz")
    )
    assert from_run == pytest.approx(again)
    assert from_run["hemorrhage"] > base["hemorrhage"]

    assert train(folder, "masks.npz", *results) == 2
    assert "leave out --results" in capsys.readouterr().err
