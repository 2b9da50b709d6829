"""Training one network without each fold, and one on everything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import joblib

from mrgpu.datasets.records import Record
from mrgpu.model.architecture import HEADS, SIGN_OF_HEAD
from mrgpu.model.parts import Model, Tuned
from mrgpu.retina.scale import read_retina
from mrgpu.screening.pipeline import load_networks
from mrgpu.training.network import Lesson, UNet, reopen, train_together
from mrgpu.training.patches import PatchSampler
from mrgpu.training.sheets import Sheet, make_sheet
from mrgpu.training.workbench import Workbench


@dataclass(frozen=True)
class Course:
    """`steps` over patches of `side` pixels, at a learning rate that peaks at `rate`."""

    name: str
    steps: int
    side: int
    rate: float


def plan_lesson(
    bench: Workbench, course: Course, net: UNet, taught: Sequence[tuple[Record, Sheet]], k: int
) -> Lesson:
    """The checkpoint is named after all that it depends on, so another run never resumes it."""
    start = [weight.numpy(force=True) for weight in net.state_dict().values()]
    key = joblib.hash((repr(course), bench.options.seed, start, [r.key for r, _ in taught]))
    checkpoint = bench.options.cache / key / f"{course.name}-{k + 1}.pt"
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    sampler = PatchSampler([sheet for _, sheet in taught], course.side)
    return Lesson(net, sampler, course.steps, course.rate, checkpoint)


def fine_tune(
    bench: Workbench,
    records: Sequence[Record],
    fold: Sequence[int],
    base: Model,
    signs: Sequence[str],
) -> list[Model]:
    """A model without each fold, then the final one. Heads with nothing marked stay the base's."""
    network = load_networks(bench.backend, base)

    def prepare(record: Record) -> Sheet:
        source = (bench.backend, record.image, network, record.field_degrees)
        return make_sheet(bench, record, lambda: read_retina(*source).view)

    labelled = [index for index, record in enumerate(records) if record.masks]
    sheets = bench.each("patches", prepare, [records[index] for index in labelled])
    course = Course("network", bench.options.steps, 256, 2e-4)
    models = [base] * (max(fold) + 2)
    allowed = [head for head in HEADS if head not in SIGN_OF_HEAD or SIGN_OF_HEAD[head] in signs]
    lessons, heads = {}, {}
    for k in range(len(models)):
        taught = [(records[i], s) for i, s in zip(labelled, sheets, strict=True) if fold[i] != k]
        heads[k] = tuple(head for head in allowed if any(head in s.spots for _, s in taught))
        if heads[k]:
            start = base.tuned[-1].network if base.tuned else base.network
            lessons[k] = plan_lesson(bench, course, reopen(start), taught, k)
    if lessons:
        train_together(list(lessons.values()), bench.options)
    for k, lesson in lessons.items():
        kept = [part for part in base.tuned if not set(part.heads) <= set(heads[k])]
        models[k] = replace(base, tuned=(*kept, Tuned(lesson.net.export(), heads[k])))
    return models
