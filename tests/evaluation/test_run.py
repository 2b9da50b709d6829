import csv
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import average_precision_score

from mrgpu import Screener
from mrgpu.cli import main
from mrgpu.core.samples import RETINA
from mrgpu.datasets.records import Record
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.plots import PLOTS
from mrgpu.evaluation.run import evaluate
from mrgpu.model.store import load_model
from mrgpu.retina.frame import read_view
from mrgpu.simulation import Scene, add_blots
from mrgpu.training.fit import fit_model
from mrgpu.training.workbench import Options

SIDE, DEGREES = 608, 24  # a narrow field is quick
ON_CPU = ("--device", "cpu", "--threads", "1")


def eye(number, blots=0):
    """A narrow field of the sample photograph, turned, and the mask of the blots added to it."""
    view = read_view(RETINA)
    turn = cv2.getRotationMatrix2D((430, 560), 50 * number, 1)
    turn[:, 2] += SIDE / 2 - np.array([430, 560])
    field = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, SIDE // 2 - 4, 1, -1)
    pixels = cv2.warpAffine(view.pixels, turn, (SIDE, SIDE)) * field[..., None]
    disc = turn @ [*view.frame.to_working(np.array([225, 640])), 1]
    scene = Scene(replace(view, pixels=pixels, mask=field), 0 * field, tuple(disc), None)
    made = add_blots(scene, blots, np.random.default_rng(number))
    return made.pixels, made.covers.get("hemorrhage", 0 * field) > 127, disc


def save(folder, name, image):
    Image.fromarray(image).save(folder / name)
    return name


def run(folder, rows, *options):
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [*{key: 0 for row in rows for key in row}, "field_degrees"])
        writer.writeheader()
        writer.writerows(row | {"field_degrees": DEGREES} for row in rows)
    arguments = ["evaluate", str(folder / "manifest.csv"), "--out", str(folder / "out")]
    assert main([*arguments, *ON_CPU, *options]) == 0
    return json.loads((folder / "out" / "metrics.json").read_text())


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fixed")
    (ill, blots, _), (well, _, disc) = eye(0, blots=6), eye(1)
    rows = [
        {"image": save(folder, "ill.png", ill), "hemorrhage_mask": save(folder, "m.png", blots)},
        {"image": save(folder, "well.png", well), "hemorrhage_mask": "none", "mr": 0},
        {"image": save(folder, "black.png", 0 * well), "mr": 1, "patient": "=1+1"},
    ]
    rows[1] |= {"disc_x": disc[0], "disc_y": disc[1]}
    return folder, blots, run(folder, rows, "--simulations", "2", "--neighbors", "181,15")


def test_pixel_ap_is_that_of_the_map_that_screening_gives(fixed):
    folder, blots, metrics = fixed
    finding = Screener(device="cpu", threads=1, field_degrees=DEGREES).analyze(folder / "ill.png")
    expected = average_precision_score(blots.ravel(), finding.maps["hemorrhage"].ravel())
    own = metrics["hemorrhage"]["in_diseased_eyes"]
    assert own["pixel_ap"] == pytest.approx(expected, abs=0.005)
    score = table(folder / "out" / "photographs.csv")[0]["fused_score"]
    assert float(score) == pytest.approx(finding.mr_score, rel=1e-4)


def test_known_answers(fixed):
    metrics = fixed[2]
    hemorrhage = metrics["hemorrhage"]
    assert hemorrhage["lesions"]["one_to_one"]["true_lesions"] == 6
    assert hemorrhage["lesions"]["any_overlap"]["sensitivity_at_3_fp"] > 0.8
    assert hemorrhage["image_auc"] == hemorrhage["image_auc_lesion_hit"] == 1
    assert list(hemorrhage["neighbors"]) == ["15", "181"]
    voted = hemorrhage["stages"]["knn"]["splat_auc"]
    assert hemorrhage["neighbors"]["181"]["splat_auc"] == pytest.approx(voted, abs=1e-3)
    assert metrics["disc_found"]["share"] == 1
    assert (metrics["ungradable"]["count"], metrics["photographs"]) == (1, 3)
    assert metrics["simulated"]["photographs"] == 2
    assert metrics["seen_in_training"] == []


def test_tables_and_plots(fixed):
    out = fixed[0] / "out"
    black = table(out / "photographs.csv")[2]
    assert (black["status"], black["patient"], black["fused_score"]) == ("ungradable", "'=1+1", "")
    assert {row["lesions"] for row in table(out / "folds.csv")} == {"6"}
    assert len(table(out / "stages.csv")) == 5 + 3 + 3 + 3
    points = table(out / "operating_points.csv")
    assert (
        next(row["image_auc"] for row in points if row["stage"] == "default")
        == "1.000 (no interval)"
    )
    assert {row["sign"] for row in points} == {"hemorrhage", "fused"}
    assert all(cv2.imread(str(out / name)).std() > 10 for name in PLOTS)
    assert not [path for path in out.iterdir() if path.is_dir()]


def test_earlier_results_are_never_replaced(fixed, capsys):
    folder = fixed[0]
    assert main(["evaluate", str(folder / "manifest.csv"), "--out", str(folder / "out")]) == 2
    assert "already holds metrics.json" in capsys.readouterr().err


@pytest.mark.parametrize("options", [["--steps=5"], ["--cross-validate=camera", "--folds=3"]])
def test_an_option_that_would_do_nothing_is_refused(options, tmp_path, capsys):
    assert main(["evaluate", "manifest.csv", "--out", str(tmp_path), *options]) == 2
    assert "goes with" in capsys.readouterr().err


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    """Four eyes whose masks are shuffled tiles. One nearest neighbor learns them by heart."""
    folder, rng = tmp_path_factory.mktemp("shuffled"), np.random.default_rng(0)
    rows = []
    for number in range(4):
        mask = (rng.random((SIDE // 16,) * 2) < 0.4).repeat(16, axis=0).repeat(16, axis=1)
        image = save(folder, f"{number}.png", eye(number)[0])
        rows.append({"image": image, "hemorrhage_mask": save(folder, f"m{number}.png", mask)})
    return folder, rows


def test_shuffled_labels_give_chance_out_of_fold(shuffled):
    metrics = run(*shuffled, "--cross-validate", "k-fold", "--folds", "2", "--neighbors", "1")
    hemorrhage = metrics["hemorrhage"]
    assert (metrics["folds"], metrics["seen_in_training"]) == (2, [])
    assert hemorrhage["neighbors"]["1"]["splat_auc"] == pytest.approx(0.5, abs=0.05)
    for stage in hemorrhage["stages"].values():
        assert stage["splat_auc"] == pytest.approx(0.5, abs=0.05)
        assert stage["pixel_ap"] == pytest.approx(0.4, abs=0.05)


def test_a_leak_would_show_and_is_warned_of_by_name(shuffled, tmp_path, caplog):
    folder, rows = shuffled
    records = [
        Record(
            folder / r["image"],
            r["image"],
            "",
            {"hemorrhage": folder / r["hemorrhage_mask"]},
            field_degrees=DEGREES,
        )
        for r in rows[:2]
    ]
    trained = fit_model(records, load_model(), Options(tmp_path / "cache", device="cpu", threads=1))
    renamed = tmp_path / "renamed.png"
    renamed.write_bytes(records[0].image.read_bytes())
    folds = [(trained.model, [replace(records[0], image=renamed)])]
    metrics = evaluate(folds, tmp_path / "out", Plan(neighbors=(1,), device="cpu", threads=1))
    assert metrics["hemorrhage"]["neighbors"]["1"]["splat_auc"] > 0.9
    assert metrics["seen_in_training"] == [str(renamed)]
    assert f"{renamed} was in the model's training set" in caplog.text
