"""GPU libraries that are missing, of another version, or half removed."""

import sys

import numpy as np
import pytest

from mrgpu.errors import DeviceError
from mrgpu.screening import device, gpus
from mrgpu_kernels.neighbors.engines import make_voter
from mrgpu_kernels.runtime.cpu import CpuBackend


def test_the_cuml_engine_without_cuml_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "cuml.neighbors", None)
    with pytest.raises(ValueError, match="extra cuml12 or cuml13"):
        make_voter(CpuBackend(), "cuml", np.eye(2, dtype=np.float32), np.arange(2))


def test_a_cupy_that_the_backend_cannot_import_is_no_crash(monkeypatch):
    monkeypatch.setitem(sys.modules, "mrgpu_kernels.runtime.cuda", None)
    monkeypatch.setattr(device, "find_gpus", lambda: ["a card"])
    monkeypatch.setattr(device, "_gpu_backend", device._gpu_backend.__wrapped__)
    assert device.usable_devices.__wrapped__("auto") == ("cpu",)
    with pytest.raises(DeviceError, match="cannot open cuda:0"):
        device.usable_devices.__wrapped__("cuda")


def test_a_distribution_without_a_name_is_passed_over(monkeypatch, tmp_path):
    (tmp_path / "leftover-1.0.dist-info").mkdir()
    (tmp_path / "leftover-1.0.dist-info" / "METADATA").write_text("Version: 1.0")
    monkeypatch.syspath_prepend(tmp_path)
    assert gpus.library_versions.__wrapped__()["numpy"] == np.__version__
