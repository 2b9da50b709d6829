"""Figures of where a stage puts its lesions: by pixel, by splat and by lesion."""

import numpy as np

from mrgpu.evaluation import curves, decisions, lesions
from mrgpu.evaluation.bootstrap import Figures, Sample, figures, number
from mrgpu.evaluation.curves import Floats, ratio
from mrgpu.evaluation.results import Overlap, Result
from mrgpu.eye.grading.grades import SCALES

FALSE_POSITIVES = 3
"""An image, as in the 2012 paper."""
# For each way to match: the columns of the lesions found, of all of them, and of false positives.
RULES = {
    "any_overlap": (lesions.FOUND, lesions.LESIONS, lesions.FALSE),
    "any_overlap_large": (lesions.LARGE_FOUND, lesions.LARGE_LESIONS, lesions.FALSE),
    "one_to_one": (lesions.PAIRED, lesions.LESIONS, lesions.EXTRA),
}


def unit_of(sign: str) -> str:
    """What a paper's classifier judges: a vessel's segments, where those are graded, or splats."""
    units = {scale.unit for scale in SCALES.values() if scale.sign == sign}
    return "segment" if "segments" in units else "splat"


def overlaps_of(sample: Sample[Result], sign: str, stage: str) -> Sample[Overlap]:
    annotated = sample.where(lambda result: (sign, stage) in result.overlaps)
    return Sample([result.overlaps[sign, stage] for result in annotated.items], annotated.weights)


def froc(sample: Sample[Overlap], rule: str) -> tuple[Floats, Floats]:
    """False positives an image, and sensitivities, at each of `lesions.THRESHOLDS`."""
    sweep = sample.total(lambda overlap: overlap.sweep)
    found, whole, false = (sweep[..., column] for column in RULES[rule])
    return ratio(false, sample.sizes[:, None]), ratio(found, whole)


def located_figures(sample: Sample[Overlap], unit: str) -> Figures:
    if not sample.items:
        return {"annotated": 0} | figures(pixel_ap=np.full(1, np.nan))
    unit_counts = sample.total(lambda overlap: overlap.units.confusion)
    by_unit = {
        f"{unit}_auc": curves.auc(sample.total(lambda overlap: overlap.units.histogram)),
        f"{unit}_sensitivity": decisions.sensitivity(unit_counts),
        f"{unit}_specificity": decisions.specificity(unit_counts),
    }
    return {
        "annotated": number(sample.sizes[0]),
        **figures(
            pixel_ap=curves.average_precision(sample.total(lambda o: o.pixels.histogram)),
            pixel_dice=decisions.dice(sample.total(lambda overlap: overlap.pixels.confusion)),
            **by_unit,
        ),
        "lesions": {rule: _lesion_figures(sample, rule) for rule in RULES},
    }


def _lesion_figures(sample: Sample[Overlap], rule: str) -> Figures:
    found, whole, false = sample.total(lambda overlap: overlap.reported)[:, RULES[rule]].T
    return {"true_lesions": number(whole[0])} | figures(
        sensitivity_at_3_fp=lesions.sensitivity_at_rate(*froc(sample, rule), FALSE_POSITIVES),
        sensitivity=ratio(found, whole),
        false_positives_per_image=ratio(false, sample.sizes),
    )
