"""The gate on real photographs, at the usual scale. Spoilt ones are in tests/test_inputs.py."""

import csv

import numpy as np

from mrgpu.errors import UngradableError
from mrgpu.retina.frame import read_view
from mrgpu.retina.quality import check_quality
from mrgpu.retina.retina import Retina
from mrgpu_kernels.runtime.cpu import CpuBackend


def is_refused(path):
    try:
        check_quality(Retina(CpuBackend(1), read_view(path), network=None))
    except UngradableError:
        return True
    return False


def test_few_are_refused_and_the_diseased_no_more_often(data):
    healthy, diseased = [], []
    for name in ("idrid-lesions", "idrid-grades", "hrf", "chase"):
        with (data / name / "index.csv").open(newline="") as index:
            for row in csv.DictReader(index):
                well = (
                    name == "chase" or row.get("dr_grade") == "0" or row.get("group") == "healthy"
                )
                (healthy if well else diseased).append(is_refused(data / name / row["image"]))
    assert np.mean(healthy + diseased) < 0.05
    assert np.mean(diseased) <= np.mean(healthy)
