import shutil
import sys
from pathlib import Path

import pytest

from mrgpu.errors import DeviceError
from mrgpu.screening.gpus import find_gpus
from mrgpu_kernels.runtime.cpu import CpuBackend

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The public photographs beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("needs the public photographs in ../shared/data")
    return DATA


def targets():
    """A real GPU joins where there is one. Choose among them with -k, as in -k "not emulated"."""
    try:
        find_gpus()
    except DeviceError:
        return ["cpu", "emulated"]
    return ["cpu", "emulated", "real_gpu"]


@pytest.fixture(scope="session")
def emulated_backend():
    """The class of CUDA backends whose kernels run on the host."""
    pytest.importorskip("cupy", reason="needs a CUDA extra, though no GPU")
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs Linux and g++")
    from tests.cuda.stand_in import EmulatedBackend

    return EmulatedBackend


@pytest.fixture(scope="session", params=targets())
def backend(request):
    """Each target in turn. Kernel tests reach it only through upload and download."""
    if request.param == "emulated":
        return request.getfixturevalue("emulated_backend")()
    if request.param == "real_gpu":
        from mrgpu_kernels.runtime.cuda import CudaBackend

        return CudaBackend()
    return CpuBackend(2)


@pytest.fixture(scope="session")
def screener():
    from mrgpu import Screener

    return Screener(device="cpu", threads=1)
