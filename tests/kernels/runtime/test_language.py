"""The one-time compile, in fresh interpreters."""

import os
import subprocess
import sys

import pytest

KERNELS = """
from mrgpu_kernels.runtime.language import items, kernel
from sizes import SIZE

@kernel
def first(start, stop, out):
    for i in items(start, stop):
        out[i] = SIZE

@kernel
def second(start, stop, out):
    for i in items(start, stop):
        out[i] += 1
"""
PROGRAM = """
import numpy, mrgpu_toy
from mrgpu_kernels.runtime.cpu import CpuBackend
out = numpy.zeros(1, int)
CpuBackend().run(mrgpu_toy.first, 1, out)
CpuBackend().run(mrgpu_toy.second, 1, out)
print(out[0])
"""


@pytest.fixture
def run(tmp_path):
    """Gives the result, and how often compiling was announced."""
    (tmp_path / "mrgpu_toy.py").write_text(KERNELS)
    # A file in the folder's place makes the install read-only even for an administrator.
    (tmp_path / "__pycache__").touch()

    def run(size, cache):
        (tmp_path / "sizes.py").write_text(f"SIZE = {size}")
        variables = os.environ | {"XDG_CACHE_HOME": str(tmp_path / cache), "NUMBA_CACHE_DIR": ""}
        command = [sys.executable, "-c", PROGRAM]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stdout), done.stderr.count("compiling")

    return run


def test_a_read_only_install_compiles_once_and_again_when_an_imported_constant_changes(run):
    assert [run(size, "cache") for size in (1, 1, 5)] == [(2, 1), (2, 0), (6, 1)]


def test_kernels_run_with_nowhere_to_cache_them(run):
    assert run(1, "sizes.py") == (2, 1)
