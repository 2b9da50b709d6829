"""Runs the generated CUDA C++ on the host. It shows no true races, and says nothing of speed."""

import ctypes
import hashlib
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from mrgpu_kernels.runtime.cuda_source import FOLD

HERE = Path(__file__).parent
CACHE = user_cache_path("mrgpu", appauthor=False) / "emulator"
FLAGS = ["-std=c++17", "-O1", "-shared", "-fPIC", "-fno-math-errno", "-U_FORTIFY_SOURCE"]
FLAGS += ["-Werror=return-type", "-ftrivial-auto-var-init=pattern"]


class KernelFaultError(Exception):
    """What on a GPU would be undefined behavior."""


def cached(suffix, key, make):
    """The file that `make(path)` wrote for this key, in this run or an earlier one."""
    path = CACHE / (hashlib.sha256(key.encode()).hexdigest()[:24] + suffix)
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            make(Path(folder, path.name))
            Path(folder, path.name).replace(path)
    return path


def build(code):
    command = ["g++", *FLAGS, "-x", "c++", "-"]

    def make(path):
        subprocess.run([*command, "-o", path], input=code, text=True, check=True)

    return cached(".so", f"{command}{code}", make)


@cache
def scheduler():
    # PyDLL keeps the GIL, so threads take turns with the one set of fibers.
    library = ctypes.PyDLL(build((HERE / "scheduler.cpp").read_text()), ctypes.RTLD_GLOBAL)
    library.launch.restype = ctypes.c_char_p
    return library


@cache
def launcher(source):
    """A function of (blocks, threads, NumPy arguments) that runs a translated kernel.

    It returns the launch's serial depth: the memory accesses of its busiest lane.
    """
    launch, depth = scheduler().launch, ctypes.c_longlong.in_dll(scheduler(), "depth")
    entry = f'extern "C" void entry(void** at) {{ call({source.name}, at); }}'
    parts = (HERE / "device.h").read_text(), FOLD, source.code, entry
    library = ctypes.PyDLL(build("\n".join(parts)))

    def run(blocks, threads, arguments):
        packed = [pack(argument) for argument in arguments]
        addresses = (ctypes.c_void_p * len(packed))(*(value.ctypes.data for value in packed))
        if failure := launch(library.entry, addresses, blocks, threads):
            raise KernelFaultError(f"{source.name}: {failure.decode()}")
        return depth.value

    return run


def pack(value):
    """A scalar's bytes, or a `CArray` followed by the shape and the steps that it points at."""
    if isinstance(value, np.generic):
        return np.array(value)
    steps = [stride // value.itemsize for stride in value.strides]
    packed = np.array([value.ctypes.data, 0, 0, *value.shape, *steps], np.int64)
    packed[1:3] = packed[3:].ctypes.data, packed[3 + value.ndim :].ctypes.data
    return packed
