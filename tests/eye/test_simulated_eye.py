"""From photographs with simulated hemorrhages, through the default model, to counts and change."""

import csv

import numpy as np
import pytest

from mrgpu.cli import main
from tests.eye.fields import blots_shown, cut_ring, save, screen_eye, with_blots


@pytest.fixture(scope="module")
def photographed(view, tmp_path_factory):
    rng = np.random.default_rng(0)
    source, mask = with_blots(view, 30, rng)
    fields = cut_ring(source, 3, rng, share=0.38)
    files = save(tmp_path_factory.mktemp("eye"), [f.photograph(source, rng) for f in fields])
    return files, blots_shown(mask, fields)


def test_the_count_is_within_a_tenth_of_the_truth(screener, photographed):
    files, truth = photographed
    eye = screen_eye(screener, files)
    assert (eye.result, eye.lower_bound) == ("signs_found", False)
    assert eye.grades["hemorrhages"].value == pytest.approx(truth, rel=0.1)


def test_a_score_is_made_of_its_lesions_odds(screener, photographed):
    finding = screener.analyze(photographed[0][0])
    odds = sum(lesion.odds for lesion in finding.lesions if lesion.kind == "hemorrhage")
    assert 0 < finding.hemorrhage_score == pytest.approx(odds / (odds + 1))


def test_two_views_of_an_unchanged_eye_show_little_change(photographed, tmp_path, capsys):
    command = ["compare", *map(str, photographed[0][:2]), "--out", str(tmp_path), "--threads", "1"]
    assert main(command) == 0
    with (tmp_path / "lesion_changes.csv").open(encoding="utf-8") as file:
        statuses = [row["status"] for row in csv.DictReader(file)]
    changed = statuses.count("new") + statuses.count("resolved")
    assert changed <= 0.1 * statuses.count("persisting") > 1
    assert (tmp_path / "change.jpg").exists()
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err
