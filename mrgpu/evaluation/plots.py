"""The papers' figures: ROC curves by splat and by image, FROC curves, and the sweep over k."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mrgpu.evaluation import curves
from mrgpu.evaluation.bootstrap import Figures, Sample
from mrgpu.evaluation.curves import Floats
from mrgpu.evaluation.located import FALSE_POSITIVES, froc, overlaps_of, unit_of
from mrgpu.evaluation.photographs import hit_ranking, ranking
from mrgpu.evaluation.results import FUSED, Result
from mrgpu.signs.registry import lesion_detectors

PLOTS = ("image_roc.png", "splat_roc.png", "froc.png", "pixel_precision.png", "neighbors.png")

_MOST_FALSE_POSITIVES = 12


def write_plots(sample: Sample[Result], metrics: Figures, out: Path) -> None:
    """Only what has labels is drawn, and a plot with nothing in it is not written."""
    sample = Sample(sample.items, sample.weights[:1])
    ranked = [
        name for name in (*lesion_detectors(), FUSED) if metrics[name]["image_auc"] is not None
    ]
    located = [sign for sign in lesion_detectors() if metrics[sign]["pixel_ap"] is not None]
    swept = [sign for sign in located if metrics[sign].get("neighbors")]
    panels: list[tuple[Callable[[Axes, Sample[Result], str, Figures], None], list[str]]] = [
        (_image_roc, ranked),
        (_unit_roc, located),
        (_froc, located),
        (_precision, located),
        (_neighbors, swept),
    ]
    for file, (draw, names) in zip(PLOTS, panels, strict=True):
        if not names:
            continue
        figure = Figure(figsize=(4.8 * len(names), 4.8), layout="constrained")
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            axes.set(title=f"{name} ({metrics['plan']['design']})", ylim=(0, 1.02))
            axes.grid(alpha=0.3)
            draw(axes, sample, name, metrics[name])
        if metrics["seen_in_training"]:
            figure.suptitle("Too optimistic: includes training photographs", color="firebrick")
        figure.savefig(out / file, dpi=110)


def _line(axes: Axes, curve: tuple[Floats, Floats], stage: str, value: float | None) -> Any:
    label = stage if value is None else f"{stage}: {value:.3f}"
    return axes.plot(curve[0][0], curve[1][0], label=label)[0].get_color()


def _image_roc(axes: Axes, sample: Sample[Result], name: str, metrics: Figures) -> None:
    def draw(stage: str, own: Figures) -> None:
        plain = ranking(sample, name, lambda result: result.scores[name, stage])
        color = _line(axes, curves.roc(plain), stage, own["image_auc"])
        false, true = curves.roc(hit_ranking(sample, name, stage))
        axes.plot(false[0], true[0], ":", color=color)

    for stage in metrics["methods" if name == FUSED else "stages"]:
        draw(stage, metrics["methods" if name == FUSED else "stages"][stage])
    axes.set(xlabel="1 - specificity", ylabel="sensitivity, by photograph")
    axes.legend(title="AUC (dotted: a lesion must be hit)", loc="lower right")


def _unit_roc(axes: Axes, sample: Sample[Result], sign: str, metrics: Figures) -> None:
    for stage, own in metrics["stages"].items():
        histogram = overlaps_of(sample, sign, stage).total(lambda overlap: overlap.units.histogram)
        _line(axes, curves.roc(histogram), stage, own[f"{unit_of(sign)}_auc"])
    axes.set(xlabel="1 - specificity", ylabel=f"sensitivity, by {unit_of(sign)}")
    axes.legend(title="AUC", loc="lower right")


def _froc(axes: Axes, sample: Sample[Result], sign: str, metrics: Figures) -> None:
    def rising(stage: str, rule: str) -> tuple[Floats, Floats]:
        false, true = froc(overlaps_of(sample, sign, stage), rule)
        end = int(np.argmax(false[0])) + 1 if false.any() else None  # Past it, detections merge.
        return false[:, :end], true[:, :end]

    for stage, own in metrics["stages"].items():
        value = own["lesions"]["any_overlap"]["sensitivity_at_3_fp"]
        color = _line(axes, rising(stage, "any_overlap"), stage, value)
        false, true = rising(stage, "one_to_one")
        axes.plot(false[0], true[0], ":", color=color)
    axes.axvline(FALSE_POSITIVES, color="grey", linewidth=0.8)
    axes.set(xlabel="false positives an image", ylabel="sensitivity, by lesion")
    axes.set_xlim(0, _MOST_FALSE_POSITIVES)
    axes.legend(title=f"At {FALSE_POSITIVES} (dotted: one to one)", loc="best")


def _precision(axes: Axes, sample: Sample[Result], sign: str, metrics: Figures) -> None:
    for stage, own in metrics["stages"].items():
        histogram = overlaps_of(sample, sign, stage).total(lambda overlap: overlap.pixels.histogram)
        _line(axes, curves.precision_recall(histogram)[::-1], stage, own["pixel_ap"])
    axes.set(xlabel="recall", ylabel="precision, by pixel")
    axes.legend(title="AP", loc="best")


def _neighbors(axes: Axes, _sample: Sample[Result], _sign: str, metrics: Figures) -> None:
    swept = {int(k): own for k, own in metrics["neighbors"].items() if own["splat_auc_ci"]}
    axes.plot(list(swept), [own["splat_auc"] for own in swept.values()], "o-")
    low, high = np.reshape([own["splat_auc_ci"] for own in swept.values()], (-1, 2)).T
    axes.fill_between(list(swept), low, high, alpha=0.2)
    axes.set(xlabel="neighbors, k", ylabel="splat AUC, with its 95% interval", ylim=(0.45, 1))
