import numpy as np
import pytest

from mrgpu.model.parts import Scoring
from mrgpu.training.scores import fit_scoring, score_of


def test_the_powers_that_made_the_labels_are_found():
    rng, truth = np.random.default_rng(0), Scoring(0.5, 2, {"area": 0.5, "likelihood": 6})
    photographs = [
        {"area": rng.lognormal(4, 1, count), "likelihood": rng.uniform(0.2, 1, count)}
        for count in rng.integers(0, 4, 4000)
    ]
    labels = [rng.random() < score_of(truth, each) for each in photographs]
    fitted = fit_scoring(Scoring(0.5, 1, {"area": 1, "likelihood": 1}), photographs, labels)
    assert fitted.powers == pytest.approx(truth.powers, rel=0.25)
