"""Rebuilds the model that ships with mrgpu, and measures it on photographs that it has not seen."""

import argparse
import json
import logging
import shutil
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from mrgpu.core.parallel import limit_libraries
from mrgpu.datasets.public import public_records, with_model_labelled_landmarks
from mrgpu.datasets.records import Record, assign_folds
from mrgpu.evaluation.plan import Plan
from mrgpu.evaluation.recipe import Tested, card_figures
from mrgpu.evaluation.run import evaluate
from mrgpu.evaluation.tables import headline
from mrgpu.model.parts import Model
from mrgpu.model.store import DEFAULT_MODEL, load_model, save_model
from mrgpu.training import default_model as fitting
from mrgpu.training.default_networks import (
    FINAL,
    SPLITS,
    Split,
    is_held_out,
    prepare,
    share_of,
    train_networks,
)
from mrgpu.training.workbench import Options, Workbench

_LEFT_OUT_PHOTOGRAPHS = 200  # healthy, and as many diseased, from each camera
_FOLDS = 4


def main() -> None:
    parser = argparse.ArgumentParser("python -m mrgpu.rebuild", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public photographs")
    parser.add_argument(
        "--teacher",
        type=Path,
        help="the model that gives the first labels and the papers' classifiers "
        "(default: the built-in one)",
    )
    parser.add_argument("--cache", type=Path, default=Path("default-model.cache"))
    parser.add_argument("--out", type=Path, default=DEFAULT_MODEL)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mrgpu").setLevel(logging.INFO)
    limit_libraries()
    started = time.monotonic()
    bench, teacher = Workbench(Options(arguments.cache)), load_model(arguments.teacher)
    records = public_records(arguments.data)
    examples = prepare(bench, with_model_labelled_landmarks(records, arguments.data), teacher)
    models = {
        split: fitting.assemble(bench, networks, share_of(split, examples), teacher)
        for split, networks in train_networks(bench, examples).items()
    }
    save_model(shipped(bench, models[FINAL], records), arguments.out)
    print(f"wrote {arguments.out} after {(time.monotonic() - started) / 60:.0f} minutes")
    measure_patients(bench, models[FINAL], records)
    measure_cameras(bench, models, records)


def shipped(bench: Workbench, model: Model, records: Sequence[Record]) -> Model:
    """The final model, with all its thresholds set by the held-out patients."""
    held_out = [record for record in records if is_held_out(record)]
    model = fitting.with_paper_thresholds(bench, _decided(bench, model, FINAL, records), held_out)
    digests = {*model.provenance.photographs, *(record.digest for record in held_out)}
    return replace(model, provenance=replace(model.provenance, photographs=tuple(sorted(digests))))


def _decided(
    bench: Workbench, model: Model, split: Split, records: Sequence[Record], vote: bool = True
) -> Model:
    records = [record for record in records if not split.leaves_out(record)]
    held_out = [record for record in records if is_held_out(record)]
    seen = fitting.observed(bench, model, held_out) + fitting.observed(bench, model, held_out, True)
    masked = fitting.observed(bench, model, [r for r in records if r.masks.get("hemorrhage")])
    return fitting.with_clear_level(fitting.with_decision(model, seen + masked, vote), masked)


def measure_patients(bench: Workbench, model: Model, records: Sequence[Record]) -> None:
    """The shipped networks on the held-out patients, with scores and thresholds out of fold."""
    held_out = [record for record in records if is_held_out(record)]
    seen = fitting.observed(bench, model, held_out) + fitting.observed(bench, model, held_out, True)
    masked = fitting.observed(bench, model, [r for r in records if r.masks.get("hemorrhage")])
    fold = assign_folds([each.record for each in seen], _FOLDS, bench.options.seed)
    for vote in (True, False):
        tested: list[Tested] = []
        for k in range(_FOLDS):
            others = [each for each, own in zip(seen, fold, strict=True) if own != k]
            fitted = fitting.with_decision(model, others + masked, vote)
            tested += [(fitted, each) for each, own in zip(seen, fold, strict=True) if own == k]
        _write(bench, "patients", vote, tested)


def measure_cameras(
    bench: Workbench, models: Mapping[Split, Model], records: Sequence[Record]
) -> None:
    """Each split's model on the cameras and lesion masks that it left out."""
    left_out = {
        split: fitting.sample_of(
            [r for r in records if split.leaves_out(r) and r.diseased is not None],
            lambda record: f"{record.camera} {record.diseased}",
            _LEFT_OUT_PHOTOGRAPHS,
        )
        for split in SPLITS
    }
    for vote in (False, True):
        decided = {split: _decided(bench, models[split], split, records, vote) for split in SPLITS}
        tested = [
            (model, seen)
            for split, model in decided.items()
            for seen in fitting.observed(bench, model, left_out[split])
        ]
        _write(bench, "cameras", vote, tested)
    masked = [
        (model, [replace(r, field_degrees=None) for r in left_out[split] if any(r.masks.values())])
        for split, model in decided.items()
    ]
    shutil.rmtree(out := bench.options.cache / "masks", ignore_errors=True)
    print(headline(evaluate(masked, out, Plan(design="leave-one-camera-out"))))


def _write(bench: Workbench, name: str, vote: bool, tested: Sequence[Tested]) -> None:
    path = bench.options.cache / f"{name}{'' if vote else '-without-vote'}.json"
    path.write_text(json.dumps(card_figures(tested), indent=1), encoding="utf-8")
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
