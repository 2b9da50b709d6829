import pytest

from mrgpu.core.samples import RETINA
from mrgpu.retina.frame import read_view


@pytest.fixture(scope="package")
def view():
    return read_view(RETINA)
