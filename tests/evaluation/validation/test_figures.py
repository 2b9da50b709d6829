"""The figures of a seeded study, against scikit-learn on the run's own tables."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score, confusion_matrix, recall_score, roc_auc_score

import mrgpu
from mrgpu.evaluation.bootstrap import patient_draws
from mrgpu.evaluation.validation import accuracy
from mrgpu.eye.grading.grades import SCALES
from tests.evaluation.validation.studies import screen

CATEGORIES = SCALES["hemorrhages"].categories
PATIENTS = 30


def level(counts):
    return np.searchsorted([0, 5, 20, 50], counts)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two runs, and a table of eyes with two graders' levels and the true one."""
    rng, folder = np.random.default_rng(1), tmp_path_factory.mktemp("study")
    eyes = pd.DataFrame(
        [(f"{n + 1:03}", side, n % 9 + 1) for n in range(PATIENTS) for side in ("left", "right")],
        columns=["patient", "eye", "age"],
    )
    counts = np.repeat(rng.choice([0, 0, 0, 3, 9, 30], PATIENTS), 2)

    def seen():
        return np.maximum(
            0, counts * rng.uniform(0.4, 1.6, len(eyes)) + rng.normal(0, 2, len(eyes))
        )

    eyes = eyes.assign(true=level(counts), ann=level(seen() // 2 * 2), bo=level(seen() // 2 * 2))
    runs = []
    for name in "ab":
        texts = np.where(rng.random(len(eyes)) < 0.12, "blurred", seen().astype(int).astype(str))
        listed = zip(texts, eyes.patient, eyes.eye, [""] * len(eyes), eyes.age, strict=True)
        runs.append(screen(folder, list(listed), name))
    return eyes, *runs


def labels(eyes, graders=("true",)):
    return ["patient,eye,grader,hemorrhages"] + [
        f"{row.patient},{row.eye},{grader.replace('true', '')},{CATEGORIES[getattr(row, grader)]}"
        for grader in graders
        for row in eyes.itertuples()
    ]


def joined(eyes, run, table="eyes"):
    keys = ["patient"] if table == "patients" else ["patient", "eye"]
    truth = eyes.groupby(keys)[["true", "ann", "bo"]].max().reset_index()
    own = getattr(mrgpu.open_results(run), table).merge(truth, on=keys)
    return own.assign(graded=own.result.isin(["signs_found", "no_signs"]))


def kappa(first, second, weights=None):
    return cohen_kappa_score(
        first, second, labels=range(5), weights="quadratic", sample_weight=weights
    )


def close(value):
    return pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("table", ["images", "eyes", "patients"])
def test_accuracy_with_the_ungradable_left_out_and_as_misses(study, evaluate, table):
    eyes, run, _ = study
    found = evaluate(run, labels(eyes))[table.replace("images", "photographs")]["mr"]
    every = joined(eyes, run, table)
    assert 0 < found["ungradable"] == (~every.graded).sum()
    truth = every.true > 0
    said = np.where(every.graded, every.result == "signs_found", ~truth)
    scores = np.where(every.graded, every.mr_score, np.where(truth, -1, 2))
    for own, used in ((found, every.graded), (found["ungradable_as_misses"], every.true >= 0)):
        assert own["sensitivity"] == close(recall_score(truth[used], said[used]))
        assert own["specificity"] == close(recall_score(~truth[used], ~said[used]))
        assert own["auc"] == close(roc_auc_score(truth[used], scores[used]))
    assert np.trapezoid(*np.array(found["roc"]).T[::-1]) == pytest.approx(found["auc"], abs=0.01)


@pytest.mark.parametrize("table", ["eyes", "patients"])
def test_kappa_and_confusion_of_a_grade(study, evaluate, table):
    eyes, run, _ = study
    found = evaluate(run, labels(eyes))[table]["hemorrhages"]
    own = joined(eyes, run, table).dropna(subset="hemorrhages")
    said = own.hemorrhages.cat.codes
    assert found["weighted_kappa"] == close(kappa(own.true, said))
    assert found["confusion"] == confusion_matrix(own.true, said, labels=range(5)).tolist()


def test_intervals_resample_whole_patients(study, evaluate, monkeypatch):
    eyes, run, _ = study
    monkeypatch.setattr("mrgpu.evaluation.bootstrap.RESAMPLES", 60)
    monkeypatch.setattr(accuracy, "_AT_ONCE", 500)
    found = evaluate(run, labels(eyes), "--seed", "5")["eyes"]
    own = joined(eyes, run).query("graded")
    weights = patient_draws(PATIENTS, 5)[1:, own.patient.astype(int) - 1]
    kappas = [kappa(own.true, own.hemorrhages.cat.codes, row) for row in weights]
    areas = [roc_auc_score(own.true > 0, own.mr_score, sample_weight=row) for row in weights]
    assert found["hemorrhages"]["weighted_kappa_ci"] == close(np.percentile(kappas, [2.5, 97.5]))
    assert found["mr"]["auc_ci"] == close(np.percentile(areas, [2.5, 97.5]))


def test_the_model_against_each_grader_and_the_graders_against_each_other(study, evaluate):
    eyes, run, _ = study
    metrics = evaluate(run, labels(eyes, ("ann", "bo")))
    graders, own = metrics["graders"]["eyes"], joined(eyes, run).query("graded")
    for name in ("ann", "bo"):
        expected = kappa(own[name], own.hemorrhages.cat.codes)
        assert graders["model"][name]["hemorrhages"]["weighted_kappa"] == close(expected)
    (pair,) = graders["between"]
    assert pair["questions"]["hemorrhages"]["weighted_kappa"] == close(kappa(eyes.ann, eyes.bo))
    assert metrics["eyes"]["hemorrhages"]["labelled"] == (eyes.ann == eyes.bo).sum()
    ties = ((eyes.ann > 0) != (eyes.bo > 0)).sum()
    assert 0 < ties == metrics["flow"]["eyes"]["graders_disagree"]
    settled = evaluate(run, labels(eyes, ("ann", "bo", "true")))
    assert settled["eyes"] == evaluate(run, labels(eyes))["eyes"]


def test_a_kept_column_is_a_subgroup(study, evaluate):
    eyes, run, _ = study
    groups = evaluate(run, labels(eyes))["subgroups"]["age"]["eyes"]
    assert list(groups) == ["1 to 3", "4 to 6", "7 to 9"]
    own = joined(eyes, run).query("graded and age <= 3")
    assert groups["1 to 3"]["mr"]["auc"] == close(roc_auc_score(own.true > 0, own.mr_score))


def test_two_runs_are_compared_in_pairs(study, evaluate):
    eyes, run, other = study
    found = evaluate(run, labels(eyes), "--compare", other)["comparison"]["eyes"]["mr"]
    first, second = joined(eyes, run), joined(eyes, other)
    both = first.graded & second.graded
    truth = first.true[both] > 0
    areas = [roc_auc_score(truth, own.mr_score[both]) for own in (first, second)]
    right = [(own.result[both] == "signs_found") == truth for own in (first, second)]
    assert (found["cases"], found["difference"]["auc"]) == (both.sum(), close(areas[0] - areas[1]))
    assert found["only_this_right"] == (right[0] & ~right[1]).sum()
    itself = evaluate(run, labels(eyes), "--compare", run)["comparison"]["eyes"]["mr"]
    assert itself["difference"]["auc_ci"] == [0, 0] != itself["this"]["auc_ci"]
