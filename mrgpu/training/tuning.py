"""Fine-tuning a model's detail network: once without each fold, and once on everything."""

from collections.abc import Sequence
from dataclasses import replace

from mrgpu.datasets.records import Record
from mrgpu.model.parts import Model, Segmenter
from mrgpu.screening.pipeline import Pipeline, Settings
from mrgpu.training.examples import Example, make_example
from mrgpu.training.network import (
    Schedule,
    TrainingRun,
    checkpoint_of,
    in_eight_bits,
    reopen,
    train_together,
)
from mrgpu.training.patches import PatchSampler
from mrgpu.training.workbench import Workbench

_PATCH_SIDE = 256


def fine_tune(
    bench: Workbench,
    records: Sequence[Record],
    fold: Sequence[int],
    base: Model,
    signs: Sequence[str],
) -> list[Model]:
    """A model without each fold, then the final one. Heads with nothing marked stay the base's."""
    pipeline = Pipeline(bench.backend, base, Settings())

    def prepare(record: Record) -> Example:
        return make_example(
            bench,
            base.light,
            record,
            lambda: pipeline.read(record.image, record.field_degrees).view,
        )

    labelled = [index for index, record in enumerate(records) if record.masks]
    examples = bench.each("patches", prepare, [records[index] for index in labelled])
    first, *later = (each for each in base.segmenters if each.input == "normalized")
    start = replace(first, network=[first, *later][-1].network, taps=())
    fixed = {h for sign, own in base.combiners.items() if sign not in signs for h in own.heads}
    schedule = Schedule("network", bench.options.steps, 2e-4)
    models, runs, heads = [base] * (max(fold) + 2), {}, {}
    for k in range(len(models)):
        share = [own for i, own in zip(labelled, examples, strict=True) if fold[i] != k]
        marked = {name for example in share for name, _ in example.spots} - fixed
        heads[k] = {name: head for name, head in start.heads.items() if name in marked}
        if heads[k]:
            net, sampler = (
                reopen(start.network),
                PatchSampler(share, base.light, start, _PATCH_SIDE),
            )
            checkpoint = checkpoint_of(
                bench, schedule, net, [e.record.key for e in share], str(k + 1)
            )
            runs[k] = TrainingRun(net, start.heads, sampler, schedule, checkpoint)
    if runs:
        train_together(list(runs.values()), bench.options)
    for k, run in runs.items():
        network = (
            in_eight_bits(run.net, run.sample) if first.network.quantized else run.net.export()
        )
        tuned: Segmenter = replace(start, network=network, heads=heads[k])
        kept = [s for s in base.segmenters if s is first or not s.heads.keys() <= heads[k].keys()]
        models[k] = replace(base, segmenters=(*kept, tuned))
    return models
