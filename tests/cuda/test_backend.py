import importlib.util
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

pytest.importorskip("cupy", reason="needs a CUDA extra, though no GPU")

import cupy

from mrgpu_kernels.filters.gaussian import blur
from mrgpu_kernels.runtime.cuda import MEMORY_SHARE

IMAGE = np.random.default_rng(0).random((30, 40), np.float32)


def test_threads_share_a_backend_and_its_cached_tables(backend):
    together = threading.Barrier(4)

    def blurred(gain):
        together.wait()
        return backend.download(blur(backend, backend.upload(gain * IMAGE), 1.3))

    expected = ndimage.gaussian_filter(IMAGE, 1.3, mode="nearest", radius=4)
    with ThreadPoolExecutor(4) as pool:
        for gain, found in enumerate(pool.map(blurred, range(8))):
            np.testing.assert_allclose(found, gain * expected, atol=1e-5)


def test_each_thread_has_its_own_stream(emulated_backend):
    gpu = emulated_backend()
    array = gpu.zeros(3, np.int32)
    with ThreadPoolExecutor(1) as other:
        with pytest.raises(AssertionError, match="another stream may still be writing"):
            other.submit(gpu.download, array).result()
        gpu.download(array)
        assert other.submit(gpu.download, array).result().tolist() == [0, 0, 0]


def test_what_an_admitted_job_returns_is_ready_for_any_thread(emulated_backend):
    gpu = emulated_backend()
    with ThreadPoolExecutor(1) as other:
        array = other.submit(gpu.admit, lambda: gpu.zeros(3, np.int32)).result()
    assert gpu.download(array).tolist() == [0, 0, 0]


@pytest.mark.parametrize("array", [IMAGE, IMAGE.T, IMAGE[::2, ::-3], IMAGE[:0], IMAGE > 0.5])
def test_any_layout_comes_back_as_it_went(backend, array):
    np.testing.assert_array_equal(backend.download(backend.upload(array)), array, strict=True)


def test_kernels_refuse_host_arrays_and_strided_views(emulated_backend):
    gpu = emulated_backend()
    with pytest.raises(TypeError, match="device arrays"):
        blur(gpu, IMAGE, 1)
    with pytest.raises(ValueError, match="contiguous"):
        blur(gpu, gpu.upload(IMAGE)[::2], 1)
    with pytest.raises(TypeError, match="Implicit conversion"):
        np.asarray(gpu.upload(IMAGE))


def test_the_stand_in_refuses_what_the_real_signatures_would(emulated_backend):
    cuda = emulated_backend().gpu.cuda
    with pytest.raises(TypeError, match="nonblocking"):
        cuda.Stream(nonblocking=True)
    with pytest.raises(TypeError, match="size"):
        cuda.alloc_pinned_memory()


def test_the_budget_leaves_some_memory_free(emulated_backend):
    gpu = emulated_backend(memory=1000)
    held = gpu.empty(int(1000 * MEMORY_SHARE), np.uint8)
    with pytest.raises(MemoryError):
        gpu.empty(1, np.uint8)
    del held
    assert gpu.empty(1, np.uint8).shape == (1,)


def test_the_budget_follows_what_other_processes_hold(emulated_backend):
    gpu = emulated_backend(memory=1000)
    gpu.gpu.not_held_by_others = 500
    with pytest.raises(MemoryError):
        gpu.admit(lambda: gpu.empty(450, np.uint8))
    gpu.gpu.not_held_by_others = 1000
    assert gpu.admit(lambda: gpu.empty(800, np.uint8)).shape == (800,)


def test_new_threads_take_over_the_streams_of_finished_ones(emulated_backend):
    gpu, streams = emulated_backend(), set()
    for _ in range(3):
        together = threading.Barrier(2)
        with ThreadPoolExecutor(2) as pool:
            jobs = [pool.submit(lambda b=together: (gpu._stream(), b.wait())) for _ in range(2)]
        streams |= {job.result()[0] for job in jobs}
    assert len(streams) == 2


def test_several_arrays_go_up_and_come_back_with_one_wait(emulated_backend):
    gpu, arrays = emulated_backend(), [IMAGE, IMAGE[:0], IMAGE > 0.5]
    np.testing.assert_equal(gpu.download_all(*map(gpu.send, arrays)), arrays)
    assert gpu.gpu.counts["synchronizations"] == 1


def test_each_librarys_way_of_running_out_is_a_memory_error(emulated_backend):
    from cupy_backends.cuda.libs.cublas import CUBLASError

    gpu = emulated_backend()
    runtime_error = cupy.cuda.runtime.CUDARuntimeError
    for error, raised in [
        (runtime_error(2), MemoryError),
        (CUBLASError(3), MemoryError),
        (runtime_error(700), runtime_error),  # an illegal address, which no retry cures
    ]:
        with pytest.raises(raised), gpu._current():
            raise error


DISTANCES = """
import sys, numpy as np
{setup}
from tests.cuda.stand_in import CudaBackend, EmulatedBackend
gpu = EmulatedBackend()
found = gpu.download(gpu.distance_transform(gpu.upload(np.uint8([[0, 1, 1]]))))
print(CudaBackend._distance_transform().__module__.split(".")[0], found.dtype, found.tolist())
"""


@pytest.mark.parametrize(
    ("installed", "setup", "library"),
    [
        ("cucim", "", "cucim"),
        ("cupy", "sys.modules['cucim'] = None", "cupyx"),
        ("torch", "import torch", "cupyx"),
    ],
)
def test_the_distance_transform_works_with_and_without_cucim(
    emulated_backend, request, installed, setup, library
):
    """Each in a new process, since the choice depends on what is loaded."""
    if not importlib.util.find_spec(installed):
        pytest.skip(f"needs {installed}")
    command = sys.executable, "-c", DISTANCES.format(setup=setup)
    printed = subprocess.check_output(command, cwd=request.config.rootpath, text=True, timeout=120)
    assert printed.strip() == f"{library} float32 [[0.0, 1.0, 2.0]]"
