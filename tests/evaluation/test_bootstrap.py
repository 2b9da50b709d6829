import numpy as np
import pytest
from scipy import stats

from mrgpu.evaluation.bootstrap import Sample, figures, patient_weights, share


def sample_of(values, patients):
    return Sample(list(values), patient_weights(list(map(str, patients)), range(len(values)), 0))


def mean(sample):
    return figures(mean=sample.total(float) / sample.sizes)


def test_the_interval_agrees_with_scipys_bootstrap():
    values = np.random.default_rng(0).normal(size=80)
    expected = stats.bootstrap([values], np.mean, method="percentile", random_state=0)
    found = mean(sample_of(values, range(80)))
    assert found["mean"] == pytest.approx(values.mean(), abs=1e-4)
    assert found["mean_ci"] == pytest.approx(list(expected.confidence_interval), abs=0.025)


def test_more_photographs_of_the_same_patients_do_not_narrow_it():
    values = np.random.default_rng(0).normal(size=12)
    repeated = sample_of(np.repeat(values, 10), np.repeat(range(12), 10))
    assert mean(repeated) == mean(sample_of(values, range(12)))


def test_a_photograph_tested_twice_counts_once():
    assert patient_weights(["a", "a", "b"], ["x", "x", "y"], 0)[0].tolist() == [0.5, 0.5, 1]


@pytest.mark.parametrize("count", [0, 1, 14])
def test_a_share_is_never_surer_than_the_exact_binomial_interval(count):
    found = share(sample_of(np.arange(14) < count, range(14)), bool)
    assert (found["count"], found["of"]) == (count, 14)
    exact = stats.binomtest(count, 14).proportion_ci()
    assert found["share_ci"][1] == pytest.approx(exact.high, abs=1e-4)
    assert found["share_ci"][0] <= exact.low + 1e-4


def test_a_share_of_nothing_is_unknown():
    nothing = sample_of([True], [0]).where(lambda _: False)
    assert share(nothing, bool) == {"count": 0, "of": 0, "share": None, "share_ci": None}
