"""Rebuilds the model that ships with mrgpu, and measures its recipe out of fold."""

import argparse
import logging
import shutil
from dataclasses import replace
from pathlib import Path

from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.run import evaluate
from mrgpu.evaluation.tables import headline
from mrgpu.fusion import SIGNS
from mrgpu.model.store import DEFAULT_MODEL, save_model
from mrgpu.parallel import limit_libraries
from mrgpu.training.default_model import train_networks
from mrgpu.training.fit import fit_parts
from mrgpu.training.public_data import public_records, with_model_labelled_landmarks
from mrgpu.training.workbench import Options, Workbench


def main() -> None:
    parser = argparse.ArgumentParser("python -m mrgpu.rebuild", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public photographs")
    parser.add_argument("--cache", type=Path, default=Path("default-model.cache"))
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    limit_libraries()
    bench = Workbench(Options(arguments.cache, compact=True))
    records = public_records(arguments.data)
    networks = train_networks(bench, with_model_labelled_landmarks(records, arguments.data))
    # From here on, as users screen: with no word of the camera's field of view.
    unscaled = [r if r.simulated else replace(r, field_degrees=None) for r in networks.records]
    folds = fit_parts(bench, replace(networks, records=unscaled), SIGNS)
    save_model(folds.models[-1], arguments.out)

    fold = {record.image: k for record, k in zip(folds.records, folds.fold, strict=True)}
    tests = [
        (model, [replace(r, field_degrees=None) for r in records if fold[r.image] == k])
        for k, model in enumerate(folds.models[:-1])
    ]
    shutil.rmtree(out := arguments.cache / "evaluation", ignore_errors=True)
    print(headline(evaluate(tests, out, Plan(design=f"{len(tests)}-fold", simulations=1))))


if __name__ == "__main__":
    main()
