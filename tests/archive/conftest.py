import pytest

from tests.archive.stand_in import write_files


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "in", {f"{name}.jpg": f"photograph {name}" for name in "abcd"})


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """Keeps the tests away from the user's own key."""
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / "config")
    return tmp_path / "config"
