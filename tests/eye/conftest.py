import pytest

from mrgpu.retina.frame import read_view
from mrgpu.samples import RETINA


@pytest.fixture(scope="package")
def view():
    return read_view(RETINA)
