import numpy as np
import pytest
from sklearn import metrics

from mrgpu.evaluation import decisions


def test_the_2012_papers_counts_give_its_figures():
    splats = np.array([[1_862_830 - 62_032, 62_032], [87_143, 454_581 - 87_143]])
    assert (100 * decisions.sensitivity(splats)).round(2) == 80.83
    assert (100 * decisions.specificity(splats)).round(2) == 96.67
    assert (100 * decisions.sensitivity(np.array([[0, 0], [139, 917 - 139]]))).round(2) == 84.84


@pytest.mark.parametrize(("specificity", "alone"), [(0.61, 0.67), (0.77, 0.78)])
def test_the_2017_papers_predictive_values(specificity, alone):
    assert specificity in decisions.WHO_SPECIFICITIES
    who = decisions.WHO_SENSITIVITY, specificity
    assert decisions.predictive_values(*who, 0.46)[0].round(2) == alone
    assert decisions.predictive_values(*decisions.in_series(who, (0.95, 0.95)), 0.46)[0] > 0.97


def test_false_positive_rates_multiply_in_series():
    assert 1 - decisions.in_series((0.95, 0.77), (0.95, 0.95))[1] == pytest.approx(0.0115)


def test_counts_agree_with_scikit_learn():
    truth, flagged = np.random.default_rng(0).random((2, 500)) < [[0.3], [0.4]]
    counts = decisions.confusion(flagged, np.array([~truth, truth]))
    assert np.array_equal(counts, metrics.confusion_matrix(truth, flagged))
    assert decisions.dice(counts) == pytest.approx(metrics.f1_score(truth, flagged))
    test = decisions.sensitivity(counts), decisions.specificity(counts)
    expected = metrics.precision_score(truth, flagged), metrics.precision_score(~truth, ~flagged)
    assert decisions.predictive_values(*test, truth.mean()) == pytest.approx(expected)
