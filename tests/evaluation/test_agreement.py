import numpy as np
import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, confusion_matrix

from mrgpu.evaluation.agreement import exact_agreement, weighted_kappa


@pytest.mark.parametrize("seed", range(8))
def test_kappa_is_scikit_learns_also_with_unused_categories(seed):
    rng = np.random.default_rng(seed)
    first = rng.choice([0, 1, 4], 40)
    second = np.where(rng.random(40) < 0.6, first, rng.choice([0, 2, 4], 40))
    weights, labels = rng.integers(0, 3, 40), range(5)
    table = confusion_matrix(first, second, labels=labels, sample_weight=weights).astype(float)
    expected = cohen_kappa_score(
        first, second, labels=labels, weights="quadratic", sample_weight=weights
    )
    assert weighted_kappa(np.array([table, table.T])) == pytest.approx([expected] * 2)
    assert exact_agreement(table) == pytest.approx(
        accuracy_score(first, second, sample_weight=weights)
    )


def test_worked_examples():
    # 70% agree, and 50% would by chance.
    assert weighted_kappa(np.array([[20.0, 5], [10, 15]])) == pytest.approx(0.4)
    # Squared steps add up to 1 + 4, and by chance to (4 x 14 + 1 x 5 + 2 x 10) / 7.
    assert weighted_kappa(np.array([[2.0, 1, 1], [0, 1, 0], [0, 0, 2]])) == pytest.approx(
        1 - 35 / 81
    )
    assert np.isnan(weighted_kappa(np.array([[9.0, 0], [0, 0]])))
