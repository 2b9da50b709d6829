import pytest

from mrgpu.eye.results import Change, Layout
from mrgpu.eye.warp import Warp
from tests.archive.stand_in import write_files


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "in", {f"{name}.jpg": f"photograph {name}" for name in "abcd"})


@pytest.fixture
def registrations(monkeypatch):
    """Stands in for registration, as if all photographs were aligned, and lists its calls."""
    calls = []

    def lay_out(entries, degrees):
        calls.append([entry.file.name for entry in entries])
        return Layout((tuple((n, Warp()) for n, e in enumerate(entries) if e.digest),))

    def compare_eyes(before, after, degrees):
        calls.append([before.visit, after.visit])
        return Change(before.patient, before.eye, before.visit, after.visit)

    monkeypatch.setattr("mrgpu.eye.registration.layout.lay_out", lay_out)
    monkeypatch.setattr("mrgpu.eye.change.compare.compare_eyes", compare_eyes)
    return calls


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """Keeps the tests away from the user's own key."""
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / "config")
    return tmp_path / "config"
