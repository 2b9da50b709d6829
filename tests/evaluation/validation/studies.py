"""Finished runs whose "photographs" are text: a number of hemorrhages, or a mishap."""

import pytest

from tests.archive import stand_in
from tests.eye.findings import RULE, spot
from tests.results.runs import decided


def finding_of(text):
    """Two hemorrhages or more are found. A single one is too faint."""
    count = int(text.split()[0])
    lesions = [spot(150 + 40 * (n % 10), 200 + 40 * (n // 10), odds=0.7) for n in range(count)]
    return decided(lesions, laterality="right").finding


def screen(folder, photographs, name="run"):
    """`photographs` are tuples of text, patient, eye, visit and age. They are named 0.jpg, ..."""
    files = {f"{n}.jpg": text and f"{text} {n}" for n, (text, *_) in enumerate(photographs)}
    lines = [",".join(map(str, (f"{n}.jpg", *who))) for n, (_, *who) in enumerate(photographs)]
    files["m.csv"] = "\n".join(["image,patient,eye,visit,age", *lines])
    files = stand_in.write_files(folder / f"{name}-files", files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stand_in, "finding_of", finding_of)
        record = {"thresholds": {**RULE.thresholds, "mr": 0.5}}
        stand_in.screen([], folder / name, manifest=files / "m.csv", keep=["age"], record=record)
    return folder / name
