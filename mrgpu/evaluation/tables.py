"""The evaluation's tables: the papers' own, one for each photograph, and a summary to print."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mrgpu.core.signs import SIGNS
from mrgpu.evaluation import decisions, lesions
from mrgpu.evaluation.bootstrap import Figures, with_interval
from mrgpu.evaluation.curves import ratio
from mrgpu.evaluation.located import unit_of
from mrgpu.evaluation.results import FUSED, Result
from mrgpu.results.tables import open_table
from mrgpu.signs.registry import lesion_detectors

TABLES = ("photographs.csv", "folds.csv", "stages.csv", "operating_points.csv")

_Row = dict[str, Any]


def write_tables(results: Sequence[Result], metrics: Figures, out: Path) -> None:
    tables = map(_photograph, results), _folds(results), _stages(metrics), _points(metrics)
    for name, table in zip(TABLES, tables, strict=True):
        if rows := list(table):
            with open_table(out / name, {column: None for row in rows for column in row}) as file:
                file.write(rows)


def headline(metrics: Figures) -> str:
    """The default method's main figures, as lines of text."""
    lines = [
        f"{metrics['photographs']} photographs of {metrics['patients']} patients "
        f"({metrics['plan']['design']}): {metrics['ungradable']['count']} ungradable, "
        f"{metrics['errors']} unreadable. 95% intervals are in brackets."
    ]
    names = {"pixel_ap": "pixel AP", "splat_auc": "splat AUC", "image_auc": "image AUC"}
    for label, source in (("", metrics), ("simulated ", metrics.get("simulated", {}))):
        for sign in (*SIGNS, FUSED):
            own = source.get(sign, {})
            if parts := [
                f"{n} {with_interval(own, k)}" for k, n in names.items() if own.get(k) is not None
            ]:
                lines.append(f"{label}{sign}: {', '.join(parts)}")
    point = metrics[FUSED]["operating_points"]["specific"]
    for kind, key in (("diseased", "positives_flagged"), ("healthy", "negatives_flagged")):
        if (own := point[key])["of"]:
            lines.append(
                f"{kind} flagged: {own['count']} of {own['of']}, {with_interval(own, 'share')}"
            )
    if seen := metrics["seen_in_training"]:
        lines.append(f"Too optimistic: the model was trained on {len(seen)} of these photographs.")
    return "\n".join(lines)


def _texts(values: Figures, keys: Iterable[str], prefix: str = "") -> _Row:
    return {prefix + key: with_interval(values, key) for key in keys}


def _photograph(result: Result) -> _Row:
    record = result.record
    row: _Row = {"path": str(record.image), "patient": record.patient, "camera": record.camera}
    row |= {"fold": result.fold, "status": result.status, "reason": result.reason}
    row["seen_in_training"] = int(result.seen) if result.status == "ok" else None
    for name in (FUSED, *SIGNS):
        truth, flag = result.truth.get(name), result.flags.get((name, "default", "specific"))
        row[f"{name}_truth"] = None if truth is None else int(truth)
        row[f"{name}_flagged"] = None if flag is None else int(flag)
        row[f"{name}_score"] = result.scores.get((name, "default"))
    return row


def _folds(results: Sequence[Result]) -> Iterator[_Row]:
    """Tables 2 and 3 of the 2012 paper, for every stage: each test set, then their total."""
    for sign, stage in {key: None for result in results for key in result.overlaps}:
        annotated = [result for result in results if (sign, stage) in result.overlaps]
        for fold in (*sorted({result.fold for result in annotated}), "total"):
            own = [r.overlaps[sign, stage] for r in annotated if fold in (r.fold, "total")]
            units = np.sum([overlap.units.confusion for overlap in own], axis=0)
            match = np.sum([overlap.reported for overlap in own], axis=0)
            found, whole, false = match[[lesions.FOUND, lesions.LESIONS, lesions.FALSE]]
            counts = dict(zip(("tn", "fp", "fn", "tp"), units.ravel(), strict=True))
            counts |= {"lesions": whole, "lesions_missed": whole - found, "lesions_false": false}
            rates = {
                "sensitivity": decisions.sensitivity(units),
                "specificity": decisions.specificity(units),
                "lesion_sensitivity": ratio(found, whole),
                "false_positives_per_image": false / len(own),
            }
            yield (
                {
                    "sign": sign,
                    "stage": stage,
                    "fold": fold,
                    "images": len(own),
                    "unit": unit_of(sign),
                }
                | {name: int(count) for name, count in counts.items()}
                | {name: None if np.isnan(rate) else float(rate) for name, rate in rates.items()}
            )


def _variants(metrics: Figures) -> Iterator[tuple[_Row, Figures]]:
    for name in (*lesion_detectors(), FUSED):
        for stage, own in metrics[name]["methods" if name == FUSED else "stages"].items():
            yield {"sign": name, "stage": stage}, own


def _stages(metrics: Figures) -> Iterator[_Row]:
    for row, own in _variants(metrics):
        row |= _texts(own, [key for key in own if f"{key}_ci" in own])
        for rule, matched in own.get("lesions", {}).items():
            row |= _texts(matched, ["sensitivity_at_3_fp"], f"{rule}_")
        yield row


def _points(metrics: Figures) -> Iterator[_Row]:
    """Table 1 of the 2017 paper."""
    for row, own in _variants(metrics):
        for point, decided in own.get("operating_points", {}).items():
            if not (decided["positives_flagged"]["of"] or decided["negatives_flagged"]["of"]):
                continue
            yield {
                **row,
                "operating_point": point,
                "image_auc": with_interval(own, "image_auc"),
                "sensitivity": with_interval(decided["positives_flagged"], "share"),
                "specificity": with_interval(_complement(decided["negatives_flagged"]), "share"),
                **_texts(decided, ("ppv", "npv")),
            }


def _complement(flagged: Figures) -> Figures:
    if flagged["share"] is None:
        return flagged
    return {"share": 1 - flagged["share"], "share_ci": [1 - v for v in flagged["share_ci"][::-1]]}
