from dataclasses import replace

import numpy as np

from mrgpu.core.samples import RETINA
from mrgpu.screening.pipeline import Pipeline


def test_at_half_scale_each_head_lies_where_the_full_network_puts_it(screener):
    full = screener.batch_pipeline
    half = Pipeline(full.backend, full.model, replace(full.settings, method="2012"))
    retinas = full.read(RETINA), half.read(RETINA)
    assert half.networks.stride("vessels") == 2 * full.networks.stride("vessels")
    for head in ("vessels", "disc"):
        fine, coarse = (retina.probability(head) for retina in retinas)
        fits = [(fine * np.roll(coarse, shift, (0, 1))).sum() for shift in (0, -12, 12)]
        assert fits[0] == max(fits) > 0.3 * (fine**2).sum()
