"""Rebuilds the model that ships with mrgpu, and measures its recipe out of fold."""

import argparse
import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mrgpu.core.parallel import limit_libraries
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.public import public_records, with_model_labelled_landmarks
from mrgpu.datasets.records import Record
from mrgpu.evaluation.measure import Fold
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.run import evaluate
from mrgpu.evaluation.tables import headline
from mrgpu.model.store import DEFAULT_MODEL, save_model
from mrgpu.training.default_model import train_networks, train_without
from mrgpu.training.fit import fit_parts
from mrgpu.training.workbench import Options, Workbench

# IDRiD holds the only lesion masks, so nothing can be trained without it.
_SPARE_CAMERAS = ("hrf", "chase")


def main() -> None:
    parser = argparse.ArgumentParser("python -m mrgpu.rebuild", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public photographs")
    parser.add_argument("--cache", type=Path, default=Path("default-model.cache"))
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mrgpu").setLevel(logging.INFO)
    limit_libraries()
    started = time.monotonic()
    bench = Workbench(Options(arguments.cache, compact=True))
    records = public_records(arguments.data)
    networks, taught = train_networks(bench, with_model_labelled_landmarks(records, arguments.data))
    networks = replace(networks, records=_unscaled(networks.records))
    folds = fit_parts(bench, networks, list(SIGNS))
    save_model(folds.models[-1], arguments.out)
    print(f"wrote {arguments.out} after {(time.monotonic() - started) / 60:.0f} minutes")

    records = _unscaled(records)
    fold = {record.image: k for record, k in zip(folds.records, folds.fold, strict=True)}
    tests: list[Fold] = [
        (model, [record for record in records if fold[record.image] == k])
        for k, model in enumerate(folds.models[:-1])
    ]
    _measure(tests, arguments.cache / "folds", Plan(design=f"{len(tests)}-fold", simulations=1))

    tests = []
    for camera, bare in zip(
        _SPARE_CAMERAS, train_without(bench, taught, _SPARE_CAMERAS), strict=True
    ):
        without = replace(networks, models=[*networks.models[:-1], bare], unseen_camera=camera)
        model = fit_parts(bench, without, list(SIGNS)).models[-1]
        tests.append((model, [record for record in records if record.camera == camera]))
    _measure(tests, arguments.cache / "cameras", Plan(design="leave-one-camera-out"))


def _unscaled(records: Sequence[Record]) -> list[Record]:
    """As users screen: with no word of the camera's field of view."""
    return [r if r.simulated else replace(r, field_degrees=None) for r in records]


def _measure(tests: Sequence[Fold], out: Path, plan: Plan) -> None:
    shutil.rmtree(out, ignore_errors=True)
    print(headline(evaluate(tests, out, plan)))


if __name__ == "__main__":
    main()
