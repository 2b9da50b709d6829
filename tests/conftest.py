from pathlib import Path

import pytest

from mrgpu_kernels.cpu import CpuBackend

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The public photographs beside the checkout."""
    if not DATA.is_dir():
        pytest.skip("needs the public photographs in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def backend():
    """Each target in turn. Kernel tests reach it only through upload and download."""
    return CpuBackend(2)


@pytest.fixture(scope="session")
def screener():
    from mrgpu import Screener

    return Screener(device="cpu", threads=1)
