"""The manual's walk-through, run as it is written."""

import json
import re
import shlex
from pathlib import Path

from PIL import Image, ImageFilter, ImageOps

import mrgpu
from mrgpu.cli import main
from mrgpu.core.samples import RETINA

MANUAL = Path(__file__).parents[1] / "docs/validation.md"


def test_from_a_spreadsheet_to_the_validation_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_config_path", lambda name: tmp_path / "config")
    Path("photos").mkdir()
    left = Image.open(RETINA).resize((800, 800))
    pictures = (
        left,
        ImageOps.mirror(left),
        left.rotate(5),
        left.filter(ImageFilter.GaussianBlur(25)),
    )
    for name, picture in zip("abcd", pictures, strict=True):
        picture.save(f"photos/{name}.jpg", quality=95)
    steps = re.findall(r"^   ```(\w+) ?(.*)\n((?s:.*?))^   ```", MANUAL.read_text("utf-8"), re.M)
    for kind, name, text in steps:
        if kind == "csv":
            Path(name).write_text(re.sub(r"(?m)^   ", "", text))
        else:
            assert main(shlex.split(text)[1:]) == 0
    metrics = json.loads(Path("validation/metrics.json").read_text())
    assert metrics["eyes"]["hemorrhages"]["ungradable_by_category"] == [0, 1, 0, 0, 0]
    assert (metrics["eyes"]["mr"]["analyzed"], metrics["patients"]["mr"]["analyzed"]) == (3, 2)
    assert list(metrics["subgroups"]["age"]["patients"]) == ["2", "3", "5"]
    assert "From files to analyzed patients" in Path("validation/validation.html").read_text(
        "utf-8"
    )
    patients = mrgpu.open_results("results").patients
    assert dict(zip(patients.patient, patients.age, strict=True)) == {"007": 3, "012": 5, "015": 2}
