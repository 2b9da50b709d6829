from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.datasets.records import Record
from mrgpu.evaluation import lesions
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.results import FUSED, Overlap, Result
from mrgpu.evaluation.run import write_evaluation
from mrgpu.evaluation.summary import resample, summarize
from mrgpu.evaluation.truth import Tally
from mrgpu.signs.registry import lesion_detectors

DETECTORS = lesion_detectors()
STAGES = [(sign, stage) for sign in DETECTORS for stage in DETECTORS[sign].stages]


def result(number, diseased, score, hit=True, false=0, camera="a"):
    """A photograph annotated for hemorrhages, with one if it is diseased. Flagged over 0.5."""
    match = np.zeros(7)
    match[[lesions.LESIONS, lesions.FOUND, lesions.FALSE]] = diseased, diseased and hit, false
    tally = Tally(np.eye(2), np.eye(2))
    overlap = Overlap(tally, tally, np.array([match] * len(lesions.THRESHOLDS)), match)
    names = (*DETECTORS, FUSED)
    return Result(
        Record(Path(f"{number}.jpg"), str(number), camera, diseased=diseased),
        fold=1,
        truth={"hemorrhage": diseased, FUSED: diseased},
        scores=dict.fromkeys([*STAGES, *((FUSED, method) for method in METHODS)], score),
        counts=dict.fromkeys(STAGES, int(score > 0.5)),
        flags={(n, m, p): score > 0.5 for n in names for m in METHODS for p in OPERATING_POINTS},
        overlaps={key: overlap for key in STAGES if key[0] == "hemorrhage"},
    )


@pytest.fixture(scope="module")
def metrics():
    results = [
        result(0, True, 0.9, false=4),
        result(1, True, 0.8, hit=False, false=4),
        result(2, True, 0.7, false=4),
        result(3, True, 0.2, false=4),
        result(4, False, 0.1),
        result(5, False, 0.3),
        result(6, False, 0.6, camera="b"),
        result(7, False, 0.0, camera="b"),
        Result(Record(Path("dark.jpg"), "8", "b", diseased=True), 1, "ungradable", "too dark"),
    ]
    results[4] = replace(
        results[4], landmarks={"disc": True, "fovea": False}, vessels=np.eye(2) + 1
    )
    return summarize(resample(results, 0), Plan(prevalence=0.2))


def test_the_2017_rule_gives_no_credit_for_a_false_lesion(metrics):
    truth, scores = [1] * 4 + [0] * 4, [0.9, 0.8, 0.7, 0.2, 0.1, 0.3, 0.6, 0]
    for name in ("hemorrhage", FUSED):
        assert metrics[name]["image_auc"] == roc_auc_score(truth, scores) == 14 / 16
        assert metrics[name]["image_auc_lesion_hit"] == 10 / 16
    assert metrics["hemorrhage"]["image_auc_by_count"] == 0.75


def test_an_ungradable_photograph_is_counted_and_never_taken_for_a_negative(metrics):
    assert (metrics["ungradable"]["count"], metrics["ungradable"]["of"]) == (1, 9)
    assert metrics["ungradable_in_diseased_eyes"]["share"] == 0.2
    found = metrics[FUSED]["operating_points"]["specific"]["positives_flagged"]
    assert (found["count"], found["of"]) == (3, 4)


def test_predictive_values_use_the_given_prevalence(metrics):
    point = metrics[FUSED]["operating_points"]["specific"]
    assert point["ppv"] == pytest.approx(0.15 / (0.15 + 0.2), abs=1e-4)
    both = point["in_series_with_who"]["specificity_0.77"]
    assert both["ppv"] == pytest.approx(0.1425 / (0.1425 + 0.2 * 0.23), abs=1e-4)


def test_healthy_eyes_do_not_dilute_the_figures_of_diseased_ones(metrics):
    everyone = metrics["hemorrhage"]["lesions"]["any_overlap"]
    diseased = metrics["hemorrhage"]["in_diseased_eyes"]["lesions"]["any_overlap"]
    assert (everyone["false_positives_per_image"], everyone["sensitivity_at_3_fp"]) == (2, 0.75)
    assert (diseased["false_positives_per_image"], diseased["sensitivity_at_3_fp"]) == (4, 0.5625)


def test_each_camera_has_its_own_figures(metrics):
    a, b = metrics["cameras"]["a"], metrics["cameras"]["b"]
    assert [own["healthy_flagged"]["specific"]["share"] for own in (a, b)] == [0, 0.5]
    assert [own["disc_found"]["share"] for own in (a, b)] == [1, None]
    assert (a["fovea_found"]["share"], a["vessels"]["dice"]) == (0, 0.6667)


def test_a_sign_that_was_not_annotated_has_no_figure(metrics):
    assert metrics["whitening"]["pixel_ap"] is metrics["whitening"]["image_auc"] is None


def test_image_labels_alone_give_image_figures_alone(tmp_path):
    results = [
        replace(result(number, ill, 0.2 + 0.6 * ill), overlaps={}, truth={FUSED: ill})
        for number, ill in enumerate([True, False, False])
    ]
    metrics = write_evaluation(results, tmp_path, Plan())
    assert metrics[FUSED]["image_auc"] == metrics["whitening"]["disease_auc"] == 1
    assert metrics[FUSED]["image_auc_lesion_hit"] is metrics["hemorrhage"]["pixel_ap"] is None
    assert [plot.name for plot in tmp_path.glob("*.png")] == ["image_roc.png"]


def test_a_set_with_nothing_gradable_says_so(tmp_path, caplog):
    dark = Result(Record(Path("dark.jpg"), "p", "c", diseased=True), 1, "ungradable", "too dark")
    metrics = write_evaluation([dark], tmp_path, Plan(simulations=1))
    assert (metrics["ungradable"]["share"], metrics[FUSED]["image_auc"]) == (1, None)
    assert "dark.jpg is left out (ungradable): too dark" in caplog.text
