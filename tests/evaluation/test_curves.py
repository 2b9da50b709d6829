import numpy as np
import pytest
from sklearn import metrics

from mrgpu.evaluation import curves


def scored(seed, size=300):
    rng = np.random.default_rng(seed)
    truth = rng.random(size) < rng.uniform(0.1, 0.7)
    scores = np.round(rng.normal(truth * rng.uniform(0, 2)), seed % 3)  # with many ties, or few
    return scores, truth, rng.integers(0, 4, (2, size)).astype(float)


@pytest.mark.parametrize("seed", range(9))
def test_exact_figures_agree_with_scikit_learn(seed):
    scores, truth, weights = scored(seed)
    for histogram, weight in zip(curves.ranked(scores, truth, weights), weights, strict=True):
        given = {"y_true": truth, "y_score": scores, "sample_weight": weight}
        false, true, _ = metrics.roc_curve(**given, drop_intermediate=False)
        assert curves.auc(histogram) == pytest.approx(metrics.roc_auc_score(**given))
        precision = metrics.average_precision_score(**given)
        assert curves.average_precision(histogram) == pytest.approx(precision)
        assert curves.sensitivity_at(histogram, 0.9) == pytest.approx(true[false <= 0.1].max())
        assert curves.specificity_at(histogram, 0.8) == pytest.approx(1 - false[true >= 0.8].min())


@pytest.mark.parametrize("confidence", [0.3, 1, 2.5])
def test_binning_changes_the_figures_in_the_third_decimal_at_most(confidence):
    rng = np.random.default_rng(0)
    truth = rng.random(100_000) < 0.01
    scores = 1 / (1 + np.exp(-confidence * rng.normal(3 * truth - 2)))
    fine, coarse = (
        curves.binned(scores, np.array([~truth, truth]), levels)
        for levels in (curves.PRECISION_LEVELS, curves.ROC_LEVELS)
    )
    exact = metrics.average_precision_score(truth, scores)
    assert curves.average_precision(fine) == pytest.approx(exact, abs=0.005)
    assert curves.auc(coarse) == pytest.approx(metrics.roc_auc_score(truth, scores), abs=1e-3)


@pytest.mark.parametrize("truth", [[], [False, False], [True, True]])
def test_one_class_alone_gives_no_roc_figure(truth):
    size = len(truth)
    histogram = curves.ranked(np.arange(size), np.array(truth, bool), np.ones((1, size)))
    assert np.isnan(curves.auc(histogram))
    assert np.isnan(curves.sensitivity_at(histogram, 0.9))
    assert np.isnan(curves.specificity_at(histogram, 0.9))
