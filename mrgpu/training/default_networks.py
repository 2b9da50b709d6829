"""Training the networks of the model that ships with mrgpu."""

import copy
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from mrgpu.datasets.records import Record
from mrgpu.model import architecture as form
from mrgpu.model.parts import Model, Segmenter
from mrgpu.retina.frame import View, read_view
from mrgpu.retina.networks import Networks
from mrgpu.retina.retina import Retina
from mrgpu.simulation import Scene
from mrgpu.training.examples import Example, make_example
from mrgpu.training.network import (
    Schedule,
    TrainingRun,
    UNet,
    checkpoint_of,
    in_eight_bits,
    train_together,
)
from mrgpu.training.overviews import OverviewSampler
from mrgpu.training.patches import PatchSampler
from mrgpu.training.pretrained import pretrained_network
from mrgpu.training.simulated import simulate_record
from mrgpu.training.teacher import Prediction, predict, trusted_landmarks, with_teaching
from mrgpu.training.workbench import Workbench, fingerprint_of

FIRST_DETAIL = Schedule("detail", 3600, 3e-3)
LATER_DETAIL = (Schedule("detail-second", 4500, 2e-3), Schedule("detail-third", 4200, 1.2e-3))
FIRST_CONTEXT = Schedule("context", 1100, 3e-3, 12)
LATER_CONTEXT = (
    Schedule("context-second", 3600, 2e-3, 12),
    Schedule("context-third", 3800, 1e-3, 12),
)

_PATCH_SIDE = 192
_SIMULATED = 55  # photographs for each camera


@dataclass(frozen=True)
class Split:
    """What a model does not learn from: some `cameras`, and one `third` of the lesion masks.

    No model learns from the held-out patients, who set its scores and thresholds.
    """

    name: str
    cameras: tuple[str, ...] = ()
    third: int | None = None

    def leaves_out(self, record: Record) -> bool:
        has_lesion_masks = "microaneurysm" in record.masks
        return record.camera in self.cameras or (
            has_lesion_masks and _number_of(record) % 3 == self.third
        )


SPLITS = (
    Split("a", ("deepdrid", "hygd", "chase"), 0),
    Split("b", ("grape", "infant", "hrf"), 1),
)
FINAL = Split("final")


def is_held_out(record: Record) -> bool:
    """A quarter of the patients, but none with masks: there are too few of those to spare."""
    return not any(record.masks.values()) and _number_of(record) % 4 == 0


def _number_of(record: Record) -> int:
    return int(hashlib.sha256(record.patient.encode()).hexdigest(), 16)


def train_networks(
    bench: Workbench, examples: Sequence[Example]
) -> dict[Split, tuple[Segmenter, Segmenter]]:
    """The 8-bit detail and context networks of each split, and the final ones.

    The final ones go on from those of the last split. Before each further round, the detail
    network's own false alarms and labels replace its teacher's.
    """
    shares = [share_of(split, examples) for split in SPLITS]
    details = [new_network(bench, DETAIL) for _ in SPLITS]
    contexts = [new_network(bench, CONTEXT) for _ in SPLITS]
    for kind, nets, schedule in (
        (DETAIL, details, FIRST_DETAIL),
        (CONTEXT, contexts, FIRST_CONTEXT),
    ):
        parts = zip(SPLITS, nets, shares, strict=True)
        runs = [plan(bench, kind, schedule, net, share, split) for split, net, share in parts]
        train_together(runs, bench.options)
    trained = {
        split: (finished(DETAIL, detail, share), finished(CONTEXT, context, share))
        for split, detail, context, share in zip(SPLITS, details, contexts, shares, strict=True)
    }
    detail, context = copy.deepcopy((details[-1], contexts[-1]))
    for for_detail, for_context in zip(LATER_DETAIL, LATER_CONTEXT, strict=True):
        examples = taught_again(bench, examples, finished(DETAIL, detail, examples))
        runs = [
            plan(bench, DETAIL, for_detail, detail, examples, FINAL),
            plan(bench, CONTEXT, for_context, context, examples, FINAL),
        ]
        train_together(runs, bench.options)
    return trained | {
        FINAL: (finished(DETAIL, detail, examples), finished(CONTEXT, context, examples))
    }


@dataclass(frozen=True)
class Kind:
    """One of the two networks: its input channels, its description, and its source of samples."""

    inputs: int
    describe: Callable[..., Segmenter]
    sampler: Callable[..., PatchSampler | OverviewSampler]


DETAIL = Kind(
    3,
    partial(
        Segmenter,
        input="normalized",
        spread=form.DETAIL_SPREAD,
        heads=form.DETAIL_HEADS,
        taps=form.DETAIL_TAPS,
    ),
    partial(PatchSampler, side=_PATCH_SIDE),
)
CONTEXT = Kind(
    4,
    partial(Segmenter, input="wide_color", spread=form.CONTEXT_SPREAD, heads=form.CONTEXT_HEADS),
    OverviewSampler,
)


def new_network(bench: Workbench, kind: Kind) -> UNet:
    layers = form.layers_for(kind.describe(None).heads)
    return pretrained_network(layers, kind.inputs, bench.options.seed)


def share_of(split: Split, examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if not split.leaves_out(example.record)]


def plan(
    bench: Workbench,
    kind: Kind,
    schedule: Schedule,
    net: UNet,
    examples: Sequence[Example],
    split: Split,
) -> TrainingRun:
    segmenter = kind.describe(net.export())
    inputs = [(example.record.key, example.spots) for example in examples]
    checkpoint = checkpoint_of(bench, schedule, net, inputs, split.name)
    sampler = kind.sampler(examples, form.LIGHT, segmenter)
    return TrainingRun(net, segmenter.heads, sampler, schedule, checkpoint)


def finished(kind: Kind, net: UNet, examples: Sequence[Example]) -> Segmenter:
    sample = kind.sampler(examples, form.LIGHT, kind.describe(net.export()))
    return kind.describe(in_eight_bits(net, sample))


def prepare(bench: Workbench, records: Sequence[Record], teacher: Model) -> list[Example]:
    """The records that are learned from, with the `teacher`'s labels, and simulated copies."""
    records = [r for r in records if r.diseased is not None and not is_held_out(r)]
    networks = Networks(bench.backend, teacher.light, teacher.segmenters)
    name, copies = fingerprint_of(teacher.segmenters), _simulated_copies(records)

    def examples_of(record: Record) -> list[Example]:
        view = cache(partial(_view_of, record))
        seen = cache(lambda: predict(Retina(view(), networks)))
        example = with_teaching(bench, make_example(bench, form.LIGHT, record, view), name, seen)
        landmarks = bench.cached(
            ("landmarks", name, record.key),
            lambda: trusted_landmarks(record, view().frame, seen().landmarks),
        )

        def simulate(number: int) -> Example:
            def make() -> Record:
                vessels = (seen().maps["vessels"] > 127).astype(np.uint8)
                scene = Scene(view(), vessels, landmarks.disc, landmarks.fovea)
                folder = bench.options.cache / bench.key_of("simulated", name)
                return simulate_record(record, scene, folder, bench.options.seed, number)

            made = bench.cached(("simulated", name, record.key, number), make)
            return make_example(bench, form.LIGHT, made, partial(_view_of, made))

        numbers = range(copies.get(record.key, 0) if landmarks.disc else 0)
        return [replace(example, landmarks=landmarks), *map(simulate, numbers)]

    return [each for own in bench.each("examples", examples_of, records) for each in own]


def taught_again(bench: Workbench, examples: Sequence[Example], detail: Segmenter) -> list[Example]:
    networks, name = Networks(bench.backend, form.LIGHT, [detail]), fingerprint_of(detail)

    def teach(example: Example) -> Example:
        def seen() -> Prediction:
            return predict(Retina(_view_of(example.record), networks), landmarks=False)

        return example if example.record.simulated else with_teaching(bench, example, name, seen)

    return bench.each("false alarms", teach, examples)


def _simulated_copies(records: Sequence[Record]) -> dict[str, int]:
    """By record key. Every camera gets as many, so the eyes of a small set are used more often."""
    copies: dict[str, int] = {}
    for camera in {record.camera for record in records}:
        healthy = [r.key for r in records if r.camera == camera and r.diseased is False]
        chosen = sorted(healthy)[:_SIMULATED]
        copies |= {key: _SIMULATED // len(chosen) for key in chosen}
    return copies


def _view_of(record: Record) -> View:
    return read_view(record.image, record.field_degrees)
