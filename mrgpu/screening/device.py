"""Choosing where the work runs. No GPU is used before it has agreed with the CPU."""

import contextlib
import hashlib
import logging
import os
import re
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

import mrgpu_kernels
from mrgpu import __version__
from mrgpu.errors import DeviceError
from mrgpu.screening.gpus import check_generation, find_gpus, library_versions, one_line

if TYPE_CHECKING:
    from mrgpu.screening.parity import Difference
    from mrgpu_kernels.runtime.backend import Backend

_LEAST_MEMORY = 1 << 30  # bytes: the model, and one photograph at a time
_PRECISION_SWITCHES = ("CUPY_TF32", "NVIDIA_TF32_OVERRIDE")  # They change matrix products.
_log = logging.getLogger(__name__)


def thread_budget(threads: int | None) -> int:
    """`threads`, or else the cores that this process may use."""
    if threads is not None:
        return threads
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def open_backend(device: str = "auto", threads: int | None = None) -> "Backend":
    """The first of `usable_devices(device)`. Users of one GPU share its backend and its memory."""
    # Not at the top: a process that only starts workers is spared loading Numba.
    from mrgpu_kernels.runtime.cpu import CpuBackend

    name = usable_devices(device)[0]
    return CpuBackend(thread_budget(threads)) if name == "cpu" else _gpu_backend(name)


@cache
def usable_devices(device: str = "auto") -> tuple[str, ...]:
    """What "auto", "cpu", "cuda" or "cuda:N" comes to here: ("cpu",), or ("cuda:0", ...).

    Without a usable GPU, "auto" logs the reason and gives the CPU, and "cuda" raises `DeviceError`.
    "auto:N" is GPU N if that is usable, and else the CPU.
    """
    if not re.fullmatch(r"cpu|(auto|cuda)(:\d+)?", device):
        raise ValueError(f"device must be one of 'auto', 'cpu', 'cuda', 'cuda:N', got {device!r}")
    if device == "cpu":
        return ("cpu",)
    level = logging.INFO
    try:
        gpus = {f"cuda:{index}": gpu for index, gpu in enumerate(find_gpus())}
        level = logging.WARNING  # Whoever has a GPU expects it to be used.
        return _agreeing(device.replace("auto", "cuda"), gpus)
    except DeviceError as error:
        if not device.startswith("auto"):
            raise DeviceError(f"cannot use {device}: {error}") from error
        _log.log(level, "using the CPU: %s", error)
        return ("cpu",)


def worker_devices(device: str = "auto") -> tuple[str, ...]:
    """The `device` for each of this machine's worker processes: one for each GPU, or ("cpu",).

    Under "auto", each worker opens and checks its own GPU, and uses the CPU if that fails. So the
    calling process holds no memory on any GPU.
    """
    if device == "auto":
        with contextlib.suppress(DeviceError):
            if gpus := find_gpus():
                return tuple(f"auto:{index}" for index in range(len(gpus)))
    return usable_devices(device)


def check_gpu(name: str, description: str) -> "list[Difference]":
    """Compare a GPU with the CPU now, and remember a pass. Raises `DeviceError` if it fails."""
    from mrgpu.screening.parity import compare_with_cpu

    _log.warning("checking %s against the CPU; the first time, compiling takes minutes", name)
    record = _record_of_pass(description)
    # With nowhere to write, the check is simply repeated in the next run.
    with contextlib.suppress(OSError):
        record.unlink()
    backend = _gpu_backend(name)
    try:
        differences = compare_with_cpu(backend)
    except Exception as error:  # Drivers, compilers and missing libraries each have their own.
        raise DeviceError(f"{name} failed its check ({one_line(error)})") from error
    backend.release_memory()  # The work itself may be done by another process.
    if wrong := [difference for difference in differences if not difference.agrees]:
        raise DeviceError(f"{name} disagrees with the CPU ({wrong[0]})")
    with contextlib.suppress(OSError):
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
    return differences


def _agreeing(device: str, gpus: dict[str, str]) -> tuple[str, ...]:
    usable, failures = [], []
    for name in [device] if ":" in device else gpus:
        try:
            if name not in gpus:
                raise DeviceError(f"the GPUs here are {', '.join(gpus)}")
            _gpu_backend(name)  # It may have agreed before, and be full or busy today.
            if not _record_of_pass(gpus[name]).exists():
                check_gpu(name, gpus[name])
            usable.append(name)
        except DeviceError as error:
            failures.append(error)
    if not usable:
        raise failures[0] if failures else DeviceError("CUDA finds no GPU")
    for failure in failures:
        _log.warning("leaving out a GPU: %s", failure)
    return tuple(usable)


def _record_of_pass(description: str) -> Path:
    """A file that exists once this GPU has agreed, with this code, libraries and precision."""
    switches = [os.environ.get(name) for name in _PRECISION_SWITCHES]
    digest = hashlib.sha256(f"{description} {__version__} {library_versions()} {switches}".encode())
    for source in sorted(Path(mrgpu_kernels.__file__).parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return user_cache_path("mrgpu", appauthor=False) / "agreed" / digest.hexdigest()[:32]


@cache
def _gpu_backend(name: str) -> "Backend":
    index = int(name.removeprefix("cuda:"))
    try:
        # The base install does not pin CuPy, and another version may lack what this imports.
        from mrgpu_kernels.runtime.cuda import CudaBackend

        check_generation(index)
        backend = CudaBackend(index)
    except (ImportError, RuntimeError, MemoryError) as error:
        raise DeviceError(f"cannot open {name} ({one_line(error)})") from error
    if backend.memory_budget < _LEAST_MEMORY:
        raise DeviceError(f"{name} has only {backend.memory_budget >> 20} MiB to spare")
    return backend
