import json
import zipfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from mrgpu import Screener
from mrgpu.core.samples import RETINA
from mrgpu.core.signs import SIGNS
from mrgpu.errors import ModelError
from mrgpu.model.store import DEFAULT_MODEL, FORMAT_VERSION, load_model, save_model

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "model-format-1.npz"


def test_a_model_of_format_1_opens_whole_and_screens():
    model = load_model(FORMAT_1)
    assert model.reference.features.shape == (400, 43)
    assert model.linear["discoloration/units"].weights.shape == (440,)
    assert list(model.segmenters[1].heads) == ["vessels"]
    assert model.provenance.photographs == ("0" * 64,)
    assert model.rules["2012"]["specific"].thresholds["hemorrhage"] == 0.625
    assert Screener(FORMAT_1, "cpu", threads=1).analyze(RETINA).status in ("ok", "ungradable")


@pytest.mark.parametrize("path", [FORMAT_1, DEFAULT_MODEL], ids=["float", "8-bit"])
def test_saving_loses_nothing(path, tmp_path):
    save_model(model := load_model(path), tmp_path / "copy")
    assert model.segmenters[0].network.quantized == (path == DEFAULT_MODEL)
    np.testing.assert_equal(asdict(load_model(tmp_path / "copy")), asdict(model))


def test_the_default_model_is_small_and_says_what_it_learned_from():
    assert DEFAULT_MODEL.stat().st_size <= 20e6
    provenance = load_model().provenance
    assert all("No malarial retinopathy" in provenance.trained_on[sign] for sign in SIGNS)
    assert any("IDRiD" in line for line in provenance.credit)


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    description = np.bytes_(json.dumps({"format_version": FORMAT_VERSION + 1}))
    np.savez(tmp_path / "new.npz", description=description)
    with pytest.raises(ModelError, match="upgrade mrgpu"):
        load_model(tmp_path / "new.npz")


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "other"])
def test_a_damaged_model_is_refused_and_left_alone(tmp_path, damage):
    path, whole = tmp_path / "model.npz", FORMAT_1.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes(255 - b for b in whole[middle:][:200]) + whole[middle + 200 :]
    path.write_bytes({"cut": whole[:middle], "flipped": flipped}.get(damage, b""))
    if damage == "other":
        zipfile.ZipFile(path, "w").close()
    before = path.read_bytes()
    with pytest.raises(ModelError, match="damaged"):
        load_model(path)
    assert path.read_bytes() == before


def test_pickles_are_never_opened(tmp_path):
    np.savez(tmp_path / "pickled.npz", description=np.array({"format_version": 1}, object))
    with pytest.raises(ModelError, match="not an mrgpu model"):
        load_model(tmp_path / "pickled.npz")
