"""What the dialect means on CUDA, and that the checks which stand in for a GPU can fail."""

import numpy as np
import pytest

pytest.importorskip("cupy", reason="needs a CUDA extra, though no GPU")

from mrgpu_kernels.runtime.collectives import (
    lane_max,
    lane_min,
    lane_sum,
    own_part,
    sum_before,
    wide_rows,
)
from mrgpu_kernels.runtime.cuda_source import translate
from mrgpu_kernels.runtime.language import (
    any_lane,
    atomic_add,
    atomic_max,
    atomic_min,
    barrier,
    f32,
    helper,
    i32,
    items,
    kernel,
    lanes,
    leader,
    lowest_bit,
    prefetch,
    rows,
)
from tests.cuda.compiler import compile_all
from tests.cuda.emulator import KernelFaultError


@kernel
def _reduce(start, stop, values, out):
    for i in items(start, stop):
        atomic_add(out, 0, values[i])
        atomic_min(out, 1, values[i])
        atomic_max(out, 2, values[i])


@kernel
def _lowest_bits(start, stop, values, out):
    for i in items(start, stop):
        prefetch(values, i)
        out[i] = lowest_bit(values[i])


@helper
def _divide(long, double):
    return long // double, long % double


@kernel
def _quotients(start, stop, values, divisor, out):
    for new in items(start, stop):
        out[new, 0], out[new, 1] = _divide(values[new], divisor)


@kernel
def _rows_with_a_nonzero(start, stop, image, out):
    for y in rows(start, stop):
        seen = i32(0)
        for x in lanes(image.shape[1]):
            seen = i32(seen | image[y, x])
        found = any_lane(seen)
        if leader():
            out[y] = i32(found)


@kernel
def _reverse(start, stop, waits, shift, scratch, out):
    for y in rows(start, stop):
        for x in lanes(out.shape[1]):
            scratch[y, x] = x
        if waits == 1 or (waits == 2 and leader()):
            barrier()
        for x in lanes(out.shape[1]):
            out[y, x] = scratch[y, out.shape[1] - 1 - x + shift]


@kernel
def _ratio(start, stop, values, out):
    for i in items(start, stop):
        out[i] = f32(values[i] / values[0])


@kernel
def _summarize(start, stop, values, running, out):
    for y in wide_rows(start, stop):
        first, end = own_part(values.shape[1])
        total, least, most = i32(0), i32(99), i32(-99)
        for x in range(first, end):
            total += values[y, x]
            least, most = min(least, values[y, x]), max(most, values[y, x])
        so_far = sum_before(total)
        for x in range(first, end):
            so_far += values[y, x]
            running[y, x] = so_far
        out[y, 0], out[y, 1], out[y, 2] = lane_sum(total), lane_min(least), lane_max(most)


@pytest.mark.parametrize("shape", [(2, 1), (2, 1000), (2, 3001), (9, 50)])
def test_lanes_reduce_and_scan_together(backend, shape):
    values = np.random.default_rng(0).integers(-90, 90, shape, np.int32)
    running, out = backend.empty(shape, np.int32), backend.empty((shape[0], 3), np.int32)
    backend.run(_summarize, shape[0], backend.upload(values), running, out)
    np.testing.assert_array_equal(backend.download(running), values.cumsum(axis=1))
    expected = [values.sum(axis=1), values.min(axis=1), values.max(axis=1)]
    np.testing.assert_array_equal(backend.download(out).T, expected)


def test_serial_depth_is_the_accesses_of_the_busiest_lane(emulated_backend):
    gpu = emulated_backend()
    gpu.all_lanes = True
    gpu.run(_rows_with_a_nonzero, 30, gpu.zeros((30, 1000), np.int32), gpu.empty(30, np.int32))
    # Of 256 lanes, the leader reads four pixels and writes the answer.
    assert gpu.gpu.counts["serial_depth"] == 5


@pytest.mark.parametrize(("dtype", "largest"), [(np.int32, 1 << 20), (np.int64, 1 << 50)])
def test_atomics_are_signed_and_as_wide_as_their_array(backend, dtype, largest):
    values = np.random.default_rng(0).integers(-largest, largest, 1000, dtype)
    out = backend.zeros(3, dtype)
    backend.run(_reduce, len(values), backend.upload(values), out)
    assert backend.download(out).tolist() == [values.sum(), values.min(), values.max()]


@pytest.mark.parametrize("divisor", [7, -7])
def test_division_floors_and_cpp_keywords_can_be_names(backend, divisor):
    values, out = np.arange(-70, 70, dtype=np.int32), backend.empty((140, 2), np.int32)
    backend.run(_quotients, 140, backend.upload(values), divisor, out)
    np.testing.assert_array_equal(backend.download(out).T, np.divmod(values, divisor))


@pytest.mark.parametrize("height", [9, 3000])
def test_any_lane_hears_every_lane(backend, height):
    image = (np.random.default_rng(0).random((height, 300)) < 0.003).astype(np.int32)
    out = backend.empty(height, np.int32)
    backend.run(_rows_with_a_nonzero, height, backend.upload(image), out)
    np.testing.assert_array_equal(backend.download(out), image.any(axis=1))


def test_the_emulator_catches_what_a_gpu_would_get_wrong(emulated_backend):
    gpu = emulated_backend()

    def reverses(waits, shift=0):
        scratch, out = gpu.empty((2, 40), np.int32), gpu.empty((2, 40), np.int32)
        gpu.run(_reverse, 2, waits, shift, scratch, out)
        return (gpu.download(out) == np.arange(40)[::-1]).all()

    assert not reverses(waits=0)
    with pytest.raises(KernelFaultError, match="same barrier"):
        reverses(waits=2)
    with pytest.raises(KernelFaultError, match="index -1 is out of bounds"):
        reverses(waits=1, shift=-1)
    assert reverses(waits=1)


def test_the_compilers_report_shows_a_stray_float64():
    single = np.dtype(np.float32), 1, True
    of_floats = translate(_ratio, (single, single))
    of_integers = translate(_ratio, ((np.dtype(np.int32), 1, True), single))
    usages = compile_all([of_floats, of_integers], "75")
    assert (usages[of_floats].float64, usages[of_integers].float64) == (False, True)


def test_arrays_beyond_two_gigabytes_get_64_bit_offsets():
    parameters = (np.dtype(np.float32), 1, False), (np.dtype(np.float32), 1, True)
    assert "CArray<float, 1, true, false> values_" in translate(_ratio, parameters).code


def test_the_lowest_bit_is_found_in_all_64_places(backend):
    out = backend.empty(64, np.int32)
    backend.run(_lowest_bits, 64, backend.upload(np.int64(-3) << np.arange(64)), out)
    assert backend.download(out).tolist() == list(range(64))
