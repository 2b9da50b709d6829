"""What a trained model says about itself, in every report."""

from collections.abc import Sequence

from mrgpu.datasets.records import Record
from mrgpu.model.parts import Model, Provenance


def describe_training(
    base: Model, model: Model, records: Sequence[Record], signs: Sequence[str], kept: bool
) -> Provenance:
    """The provenance of `model`, made from `base` by refitting `signs` on `records`.

    Unless the changes were `kept`, the default method is still that of `base`.
    """
    trained_on = dict(base.provenance.trained_on)
    for sign in signs if kept else ():
        marked = sum(bool(record.shows(sign)) for record in records)
        trained_on[sign] = (
            f"Trained further on the user's photographs, {marked} with this sign marked. "
            f"Before that: {trained_on[sign]}"
        )
    healthy = sum(record.diseased is False for record in records)
    if kept and model.rules != base.rules:
        trained_on["thresholds"] = (
            f"Refitted on {len(records)} of the user's photographs, "
            f"{healthy} of them labelled free of malarial retinopathy."
        )
    elif healthy:
        checked = f"Checked on {healthy} of the user's healthy eyes, and kept."
        trained_on["thresholds"] = f"{trained_on.get('thresholds', '')} {checked}".strip()
    elif signs and kept:
        trained_on["thresholds"] = (
            "Kept from the base model, and not checked on healthy eyes since."
        )
    digests = sorted({*base.provenance.photographs, *(record.digest for record in records)})
    return Provenance(trained_on, base.provenance.credit, tuple(digests))
