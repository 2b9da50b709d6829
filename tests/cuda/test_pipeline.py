"""The whole pipeline on the CUDA backend, and every kernel that it runs through NVRTC."""

import importlib
import pkgutil

import numpy as np
import pytest

pytest.importorskip("cupy", reason="needs a CUDA extra, though no GPU")

import mrgpu_kernels
from mrgpu.core.samples import RETINA
from mrgpu.screening.parity import MAP_TOLERANCE, SCORE_TOLERANCE, blotted_retina, compare_with_cpu
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.screening.screener import analyze
from mrgpu_kernels.morphology.distance import distance_transform
from mrgpu_kernels.morphology.splitting import split_touching
from mrgpu_kernels.network.layers import Layer
from mrgpu_kernels.network.onnx_integer import to_blocks
from mrgpu_kernels.pixels.resample import quarter, raise_to_logistic
from mrgpu_kernels.runtime.cuda_source import translate
from mrgpu_kernels.runtime.language import Kernel
from tests.cuda.compiler import ARCHITECTURES, compile_all
from tests.cuda.counts import count

# For one photograph with lesions of two signs.
MOST = {
    "default": {"launches": 180, "synchronizations": 12, "serial_depth": 100_000},
    "2012": {"launches": 150, "synchronizations": 12, "serial_depth": 42_000},
}
MOST_OF_ANY = {"fills": 20, "library_calls": 64}
FLOAT64 = {"mrgpu_project", "mrgpu_search"}  # The vote is exact in float64.


@pytest.fixture(scope="module")
def gpu(emulated_backend):
    return emulated_backend()


@pytest.fixture(scope="module")
def differences(gpu):
    return compare_with_cpu(gpu)


@pytest.fixture(scope="module")
def screened(gpu, screener):
    """By method, the finding and its cost."""
    return {
        method: count(Pipeline(gpu, screener.model, Settings(method)), blotted_retina())
        for method in MOST
    }


@pytest.fixture(scope="module")
def specializations(gpu, screened, differences):
    """Each kernel with each set of types for which it ran."""
    # Only some photographs, some models, or the CPU need these.
    mask, planes = gpu.upload(np.eye(8, dtype=np.uint8)), gpu.zeros((3, 8, 8), np.float32)
    split_touching(gpu, mask)
    quarter(gpu, planes[0])
    raise_to_logistic(gpu, planes[0], planes[1], 4, mask)
    distance_transform(gpu, mask)
    to_blocks(gpu, planes, Layer("first", 4, 7, 2), gpu.zeros((2, 3), np.float32))
    return list(gpu._loaded)


def test_the_check_that_a_gpu_must_pass_is_passed(differences):
    assert {"watershed", "vote", "hemorrhage score"} < {each.stage for each in differences}
    assert [str(each) for each in differences if not each.agrees] == []


def test_a_photograph_with_lesions_gets_the_cpus_finding(screened, screener):
    found, expected = screened["default"][0], screener.analyze(blotted_retina())
    assert expected.lesions
    assert (found.result, found.signs) == (expected.result, expected.signs)
    assert [each.kind for each in found.lesions] == [each.kind for each in expected.lesions]
    for score in ("mr_score", "hemorrhage_score", "whitening_score", "discoloration_score"):
        assert getattr(found, score) == pytest.approx(getattr(expected, score), abs=SCORE_TOLERANCE)
    for name, plane in expected.maps.items():
        assert np.abs(found.maps[name] - plane).mean() < MAP_TOLERANCE


@pytest.mark.parametrize("method", MOST)
def test_a_photograph_asks_little_of_the_gpu(screened, method):
    finding, counts = screened[method]
    assert finding.lesions
    for what, most in (MOST[method] | MOST_OF_ANY).items():
        assert 0 < counts[what] <= most, what


def test_no_kernel_goes_unchecked(specializations):
    modules = pkgutil.walk_packages(mrgpu_kernels.__path__, "mrgpu_kernels.")
    values = [v for m in modules for v in vars(importlib.import_module(m.name)).values()]
    unchecked = {v for v in values if isinstance(v, Kernel)} - {k for k, _ in specializations}
    names = sorted(f"{kernel.function.__module__}.{kernel.name}" for kernel in unchecked)
    assert names == [], "screening does not reach these: run them in `specializations`"


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_kernel_compiles_with_no_spill_and_no_stray_float64(specializations, architecture):
    usages = compile_all({translate(*each) for each in specializations}, architecture)
    assert [source.name for source, usage in usages.items() if usage.local_bytes] == []
    assert {source.name for source, usage in usages.items() if usage.float64} == FLOAT64
    assert max(usage.registers for usage in usages.values()) <= 128


def test_a_photograph_that_never_fits_is_screened_on_the_cpu(emulated_backend, screener, caplog):
    small = emulated_backend(memory=100 << 20)
    pipeline = Pipeline(small, screener.model, screener.settings)
    finding = analyze(pipeline, RETINA)[0]
    assert finding == screener.analyze(RETINA)
    assert "does not fit on the GPU" in caplog.text
    assert small.gpu.counts["releases"] == 1
