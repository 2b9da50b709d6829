"""What a trained model says about itself, in every report."""

from collections.abc import Sequence

from mrgpu.datasets.records import Record
from mrgpu.model.parts import Model, Provenance


def describe_training(
    base: Model, model: Model, records: Sequence[Record], signs: Sequence[str]
) -> Provenance:
    """The provenance of `model`, made from `base` by refitting `signs` on `records`."""
    trained_on = dict(base.provenance.trained_on)
    for sign in signs:
        marked = sum(bool(record.shows(sign)) for record in records)
        trained_on[sign] = (
            f"Trained further on the user's photographs, {marked} with this sign marked. "
            f"Before that: {trained_on[sign]}"
        )
    healthy = sum(record.diseased is False for record in records)
    if healthy or model.thresholds != base.thresholds:
        trained_on["thresholds"] = (
            f"Refitted on {len(records)} of the user's photographs, "
            f"{healthy} of them labelled free of malarial retinopathy."
        )
    elif signs:
        trained_on["thresholds"] = (
            "Kept from the base model, and not checked on healthy eyes since."
        )
    digests = sorted({*base.provenance.photographs, *(record.digest for record in records)})
    return Provenance(trained_on, base.provenance.credit, tuple(digests))
