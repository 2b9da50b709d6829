"""The networks of the model that ships with mrgpu."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.core.signs import SIGNS
from mrgpu.datasets.public import CREDIT, TRAINED_ON
from mrgpu.datasets.records import Record, assign_folds
from mrgpu.model.parts import Linear, Model, Provenance, Reference
from mrgpu.retina.frame import read_view
from mrgpu.retina.retina import Retina
from mrgpu.retina.splats.features import FEATURE_COUNT
from mrgpu.training import pretrained
from mrgpu.training.fit import Folds
from mrgpu.training.network import UNet, train_together
from mrgpu.training.sheets import Sheet, find_mistakes, make_sheet, with_spots
from mrgpu.training.simulated import simulate_record
from mrgpu.training.tuning import Course, plan_lesson
from mrgpu.training.workbench import Workbench, fingerprint_of

# Small patches teach more in a minute. Larger ones then teach context.
_ANATOMY = Course("anatomy", 500, 160, 3e-3)
_FIRST = Course("signs", 1500, 160, 3e-3)
_SECOND = Course("mistakes", 2500, 192, 2e-3)
_FINAL = replace(_SECOND, steps=4400)

_Taught = list[tuple[Record, Sheet, int]]
"""Each photograph with its fold."""


def train_networks(bench: Workbench, records: Sequence[Record]) -> tuple[Folds, _Taught]:
    """A network without each fold and the final one, and what they were taught."""
    options = bench.options
    fold = assign_folds(records, options.folds, options.seed).tolist()
    sheets = bench.each("patches", lambda record: _sheet(bench, record), records)
    taught = list(zip(records, sheets, fold, strict=True))
    taught += _simulations(bench, taught)
    shares = [[item for item in taught if item[2] != k] for k in range(options.folds)]
    nets = _teach_anew(bench, _FIRST, shares)
    taught = [item for k, net in enumerate(nets) for item in _with_mistakes(bench, net, taught, k)]
    nets.append(copy.deepcopy(nets[0]))
    shares = [[item for item in taught if item[2] != k] for k in range(len(nets))]
    _teach(bench, [*[_SECOND] * options.folds, _FINAL], nets, shares)
    models = list(map(_bare_model, nets, shares))
    return Folds([item[0] for item in taught], [item[2] for item in taught], models), taught


def train_without(bench: Workbench, taught: _Taught, cameras: Sequence[str]) -> list[Model]:
    """A network that has not seen each camera. To save time, it gets only the first course."""
    shares = [[item for item in taught if item[0].camera != camera] for camera in cameras]
    return list(map(_bare_model, _teach_anew(bench, _FIRST, shares), shares))


def _sheet(bench: Workbench, record: Record) -> Sheet:
    return make_sheet(bench, record, lambda: read_view(record.image, record.field_degrees))


def _teach_anew(bench: Workbench, course: Course, shares: list[_Taught]) -> list[UNet]:
    nets = [pretrained.pretrained_network(bench.options.seed) for _ in shares]
    _teach(bench, [course] * len(nets), nets, shares)
    return nets


def _teach(
    bench: Workbench, courses: list[Course], nets: list[UNet], shares: list[_Taught]
) -> None:
    lessons = [
        plan_lesson(bench, course, net, [item[:2] for item in share], k)
        for k, (course, net, share) in enumerate(zip(courses, nets, shares, strict=True))
    ]
    train_together(lessons, bench.options)


def _looking(bench: Workbench, net: UNet) -> tuple[Callable[[Record], Retina], str]:
    """A way to see photographs through this network, and its fingerprint."""
    network = net.export()
    run = bench.backend.load_network(network)

    def look(record: Record) -> Retina:
        view = read_view(record.image, record.field_degrees)
        return Retina(bench.backend, view, lambda image: run(image).output)

    return look, fingerprint_of(network)


def _simulations(bench: Workbench, real: _Taught) -> _Taught:
    """Signs painted over the healthy eyes. A quick network finds the anatomy to paint around."""
    look, fingerprint = _looking(bench, *_teach_anew(bench, _ANATOMY, [real]))

    def simulate(item: tuple[Record, Sheet, int]) -> _Taught:
        record, _, k = item

        def make() -> list[Record]:
            source = record, look(record), bench.options.cache / fingerprint, bench.options.seed
            # The two small sets stand for every other camera, so each of their eyes is used more.
            copies = 4 if "vessels" in record.masks else 1
            return [simulate_record(*source, number) for number in range(copies)]

        made = bench.recall(("simulated", fingerprint, record.key), make)
        return [(each, _sheet(bench, each), k) for each in made]

    healthy = [item for item in real if not item[0].diseased]
    return [item for found in bench.each("simulations", simulate, healthy) for item in found]


def _with_mistakes(bench: Workbench, net: UNet, taught: _Taught, k: int) -> _Taught:
    """Fold `k`, with the mistakes marked that a network which has not seen it makes there."""
    look, fingerprint = _looking(bench, net)

    def mark(item: tuple[Record, Sheet, int]) -> tuple[Record, Sheet, int]:
        record, sheet, _ = item
        if record.simulated:
            return item
        key = ("mistakes", fingerprint, record.key)
        spots = bench.recall(key, lambda: find_mistakes(bench, record, sheet, look(record)))
        return record, with_spots(sheet, spots), k

    return bench.each("mistakes", mark, [item for item in taught if item[2] == k])


def _bare_model(net: UNet, taught: _Taught) -> Model:
    """A network, and room for every part that is fitted after it."""
    zeros = np.zeros(FEATURE_COUNT, np.float32)
    reference = Reference(zeros[None].astype(np.float16), np.zeros(1, np.uint8), zeros, zeros + 1)
    thresholds = {
        method: {
            point: dict.fromkeys(("mr", *(["hemorrhage"] if method == "2012" else SIGNS)), 0.0)
            for point in OPERATING_POINTS
        }
        for method in METHODS
    }
    linear = {"whitening/image": Linear(np.zeros(3, np.float32), 0)}
    seen = tuple(sorted(record.digest for record, _, _ in taught if not record.simulated))
    provenance = Provenance(TRAINED_ON, (*CREDIT, pretrained.CREDIT), seen)
    return Model(net.export(), reference, linear, {}, thresholds, provenance)
