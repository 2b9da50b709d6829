"""Adds a toy sign as a contributor would, and screens with it. Run by test_registry.py."""

import csv
import sys
from dataclasses import replace
from pathlib import Path

from mrgpu.core.signs import SIGNS, Sign

# The row.
SIGNS["pallor"] = Sign(f"{__name__}:PallorDetector", "Toy pallor", (9, 9, 9), outlined=False)

from mrgpu.eye.grading.grades import SCALES, Scale  # noqa: E402
from mrgpu.signs.detector import Detection, Detector  # noqa: E402

# The grade.
SCALES["pallor"] = Scale("pallor", "", ("absent", "present"))


# The module.
class PallorDetector(Detector):
    sign = "pallor"

    def assess(self, retina, method):
        return Detection(float(retina.view.pixels[retina.view.mask > 0, 1].mean() / 255))


def screen(folder):
    from mrgpu.cli import main
    from mrgpu.core.samples import RETINA
    from mrgpu.model.store import load_model, save_model

    model = load_model()
    rules = {
        point: replace(rule, thresholds={**rule.thresholds, "pallor": 0.1})
        for point, rule in model.rules["default"].items()
    }
    save_model(replace(model, rules={**model.rules, "default": rules}), folder / "toy.npz")
    options = ["--model", folder / "toy.npz", "--device", "cpu", "--threads", 1, "--maps"]
    assert main(["screen", *map(str, [RETINA, "--out", folder / "out", *options])]) == 0
    image, eye = (
        next(csv.DictReader((folder / "out" / name).read_text().splitlines()))
        for name in ("images.csv", "eyes.csv")
    )
    assert 0.1 < float(image["pallor_score"]) < 1, image
    assert image["signs"] == eye["signs"] == "pallor" and eye["pallor"] == "present", eye
    assert any("toy pallor" in page.read_text().lower() for page in folder.rglob("*.html"))


if __name__ == "__main__":
    screen(Path(sys.argv[1]))
