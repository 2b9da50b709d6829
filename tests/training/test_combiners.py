import numpy as np
import pytest
from scipy.special import expit

from mrgpu.training.combiners import Pixels, fit_combiner
from tests.retina.drawn import format_1


def photograph(rng, truth_of, area):
    evidence = rng.normal(0, 2, (2000, 2)).astype(np.float32)
    truth = rng.random(2000) < expit(truth_of(*evidence.T))
    maps = {"network": expit(evidence[:, 0])}
    return Pixels(evidence, np.ones(2000, np.float32), maps, truth, np.full(2000, area))


def test_one_vast_lesion_does_not_set_the_combiner():
    rng = np.random.default_rng(0)
    usual = [photograph(rng, lambda network, paper: network, 1.0) for _ in range(40)]
    vast = photograph(rng, lambda network, paper: paper, 1000.0)
    combiner = fit_combiner(format_1(), "hemorrhage", [*usual, vast]).combiners["hemorrhage"].linear
    assert combiner.weights == pytest.approx([1, 0], abs=0.2)
