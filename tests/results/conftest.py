import pytest

from tests.results.runs import write_run


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """Tables with every kind of row, and with labels that readers like to change."""
    return write_run(tmp_path_factory.mktemp("written"))
