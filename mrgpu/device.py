"""Choosing where the work runs."""

from mrgpu_kernels.backend import Backend
from mrgpu_kernels.cpu import CpuBackend


def thread_budget(threads: int | None) -> int:
    """`threads`, or else the cores that this process may use."""
    import numba

    return threads if threads is not None else int(numba.config.NUMBA_DEFAULT_NUM_THREADS)


def open_backend(device: str = "auto", threads: int | None = None) -> Backend:
    return CpuBackend(thread_budget(threads))
