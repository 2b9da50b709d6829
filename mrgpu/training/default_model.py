"""The networks of the model that ships with mrgpu, trained from nothing."""

import copy
import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mrgpu.fusion import SIGNS
from mrgpu.model.parts import Linear, Model, Provenance, Reference
from mrgpu.options import METHODS, OPERATING_POINTS
from mrgpu.retina.frame import read_view
from mrgpu.retina.retina import Retina
from mrgpu.splats.features import FEATURE_COUNT
from mrgpu.training.fit import Folds
from mrgpu.training.network import UNet, new_network, train_together
from mrgpu.training.public_data import (
    CREDIT,
    TRAINED_ON,
)
from mrgpu.training.records import Record, assign_folds
from mrgpu.training.sheets import Sheet, find_mistakes, make_sheet, with_spots
from mrgpu.training.simulated import simulate_record
from mrgpu.training.tuning import Course, plan_lesson
from mrgpu.training.workbench import Workbench, fingerprint_of
from mrgpu_kernels.network import Network

# Small patches teach more in a minute. Large ones then teach context.
_FIRST = Course("real", 6000, 160, 3e-3)
_SECOND = Course("mixed", 3500, 224, 2e-3)
_FINAL = replace(_SECOND, steps=5000)
_THIRD = Course("mistakes", 1800, 224, 1.2e-3)

_Taught = list[tuple[Record, Sheet, int]]
"""Each photograph with its fold."""


def train_networks(bench: Workbench, records: Sequence[Record]) -> Folds:
    """The networks, first on real photographs, then also on their mistakes and on simulations."""
    options = bench.options
    fold = assign_folds(records, options.folds, options.seed).tolist()
    sheets = bench.each("patches", lambda record: _sheet(bench, record), records)
    taught = list(zip(records, sheets, fold, strict=True))
    nets = [new_network(options.seed) for _ in range(options.folds)]
    _teach(bench, [_FIRST] * len(nets), nets, taught)
    taught = _enrich_folds(bench, nets, taught, simulate=True)
    nets.append(copy.deepcopy(nets[0]))
    _teach(bench, [*[_SECOND] * options.folds, _FINAL], nets, taught)
    # Only a network that has learned whitening shows which reflex it takes for whitening.
    taught = _enrich_folds(bench, nets, taught, simulate=False)
    for net in nets:  # With no example in the first course, the fainter head has fallen silent.
        net.copy_head("white_vessel", "orange_vessel")
    _teach(bench, [_THIRD] * len(nets), nets, taught)
    models = []
    for k, net in enumerate(nets):
        seen = sorted(
            record.digest for record, _, own in taught if own != k and not record.simulated
        )
        models.append(_bare_model(net.export(), Provenance(TRAINED_ON, CREDIT, tuple(seen))))
    return Folds([item[0] for item in taught], [item[2] for item in taught], models)


def _sheet(bench: Workbench, record: Record) -> Sheet:
    return make_sheet(bench, record, lambda: read_view(record.image, record.field_degrees))


def _teach(bench: Workbench, courses: list[Course], nets: list[UNet], taught: _Taught) -> None:
    lessons = [
        plan_lesson(bench, course, net, [(r, sheet) for r, sheet, own in taught if own != k], k)
        for k, (course, net) in enumerate(zip(courses, nets, strict=True))
    ]
    train_together(lessons, bench.options)


def _enrich_folds(bench: Workbench, nets: list[UNet], taught: _Taught, simulate: bool) -> _Taught:
    unseen = [[item for item in taught if item[2] == k] for k in range(bench.options.folds)]
    return [
        more
        for net, items in zip(nets, unseen, strict=False)
        for more in _enrich(bench, net.export(), items, simulate)
    ]


def _enrich(bench: Workbench, network: Network, unseen: _Taught, simulate: bool) -> _Taught:
    """Mark the network's mistakes in photographs new to it, and simulate signs in the healthy."""
    backend, seed = bench.backend, bench.options.seed
    run, fingerprint = backend.load_network(network), fingerprint_of(network)

    @functools.lru_cache(maxsize=4)
    def look(image: Path, field_degrees: float | None) -> Retina:
        return Retina(backend, read_view(image, field_degrees), run)

    def with_mistakes(record: Record, sheet: Sheet) -> Sheet:
        def find() -> dict[str, Any]:
            return find_mistakes(bench, record, sheet, look(record.image, record.field_degrees))

        return with_spots(sheet, bench.recall(("mistakes", fingerprint, record.key), find))

    def simulation(record: Record, number: int) -> Record:
        def make() -> Record:
            retina, folder = (
                look(record.image, record.field_degrees),
                bench.options.cache / fingerprint,
            )
            return simulate_record(record, retina, folder, seed, number)

        return bench.recall(("simulated", fingerprint, record.key, number), make)

    def enrich(item: tuple[Record, Sheet, int]) -> _Taught:
        record, sheet, k = item
        # The two small sets stand for every other camera, so each of their eyes is used more.
        copies = 0 if record.diseased or not simulate else 4 if "vessels" in record.masks else 1
        found = [(record, with_mistakes(record, sheet) if record.masks else sheet, k)]
        for made in [simulation(record, number) for number in range(copies)]:
            found.append((made, with_mistakes(made, _sheet(bench, made)), k))
        return found

    return [item for found in bench.each("mistakes", enrich, unseen) for item in found]


def _bare_model(network: Network, provenance: Provenance) -> Model:
    """A network, and room for every part that is fitted after it."""
    zeros = np.zeros(FEATURE_COUNT, np.float32)
    reference = Reference(zeros[None].astype(np.float16), np.zeros(1, np.uint8), zeros, zeros + 1)
    thresholds = {
        method: {
            point: dict.fromkeys(("mr", *(SIGNS[:1] if method == "2012" else SIGNS)), 0.0)
            for point in OPERATING_POINTS
        }
        for method in METHODS
    }
    linear = {"whitening/image": Linear(np.zeros(3, np.float32), 0)}
    return Model(network, reference, linear, {}, thresholds, provenance)
