"""Whether a model's parts fit together. A broken one would give confident, wrong results."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from mrgpu.core.options import METHODS, OPERATING_POINTS
from mrgpu.core.signs import SIGNS
from mrgpu.model.parts import MEASURES, NEIGHBORS, SHRINK, Model, Segmenter, segmenter_of
from mrgpu_kernels.network.layers import Layer, forward

_SPLAT_FEATURES = 43
_LINEAR_SIZES = {"whitening/units": 131, "whitening/image": 3, "discoloration/units": 440}
_NEEDED_HEADS = ("hemorrhage", "white_center", "orange_vessel", "white_vessel", "disc", "vessels")
_INPUTS: dict[str, tuple[int, float]] = {"normalized": (3, 1), "wide_color": (4, SHRINK)}
"""Channels, and the working pixels in one pixel."""


def check_model(model: Model) -> None:
    """Raises `ValueError` with the first fault."""
    for name, value in _numbers(model, "model"):
        _require(bool(np.isfinite(value).all()), f"{name} is not finite")
    _require(model.light.window % 2 == 1 and model.light.contrast > 0, "its light is invalid")
    channels = [_check_network(segmenter) for segmenter in model.segmenters]
    heads = segmenter_of(model.segmenters)
    landmarks = ("disc_area", "fovea_area") if "disc_area" in heads else ("fovea",)
    combined = [h for each in model.combiners.values() for h in (*each.heads, *each.vetoes)]
    for head in (*_NEEDED_HEADS, *landmarks, *combined):
        _require(head in heads, f"no network has the head {head!r}")
    reference = model.reference
    _check_reference(reference.features, reference.labels, _SPLAT_FEATURES, classes=2)
    fits = reference.center.shape == reference.spread.shape == (_SPLAT_FEATURES,)
    _require(fits and bool((reference.spread > 0).all()), "the reference's scaling is invalid")
    if pooled := model.pooled_reference:
        _check_reference(
            pooled.features, pooled.labels, pooled.projection.shape[-1], len(pooled.signs) + 1
        )
        tapped = sum(channels[0])
        fits = pooled.center.shape == pooled.projection.shape[:-1] == (tapped,)
        _require(fits, f"the vote does not fit the network's {tapped} features")
    for name, size in _LINEAR_SIZES.items():
        _require(model.linear[name].weights.shape == (size,), f"{name} needs {size} weights")
    _check_scores(model)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _numbers(part: Any, name: str) -> Iterator[tuple[str, Any]]:
    if is_dataclass(part):
        part = {field.name: getattr(part, field.name) for field in fields(part)}
    if isinstance(part, Mapping | tuple):
        for key, value in part.items() if isinstance(part, Mapping) else enumerate(part):
            yield from _numbers(value, f"{name}.{key}")
    elif isinstance(part, float | np.ndarray):
        yield name, part


def _check_network(segmenter: Segmenter) -> list[int]:
    """The channels of each tapped layer."""
    network = segmenter.network

    def follow(layer: Layer, tensor: tuple[int, float], addend: Any) -> tuple[int, float]:
        channels, stride = tensor
        if not layer.pool:
            shapes = network.weights[layer.name].shape, network.biases[layer.name].shape
            wanted = (layer.channels, channels, layer.size, layer.size), (layer.channels,)
            _require(shapes == wanted, f"layer {layer.name} has arrays of {shapes}, not {wanted}")
        out = layer.channels, stride * layer.stride / (1 + layer.upsample)
        _require(addend in (None, out), f"layer {layer.name} adds a layer of another size")
        return out

    channels, stride = forward(network.layers, _INPUTS[segmenter.input], follow)
    _require(segmenter.spread > 0, "a network's input has no spread")
    for name, head in segmenter.heads.items():
        fits = 0 <= head.channel < head.channels.stop <= channels and stride == max(head.stride, 2)
        _require(fits, f"the head {name!r} is not among the network's {channels} channels")
    widths = {layer.name: layer.channels for layer in network.layers}
    return [widths[tap] for tap in segmenter.taps]


def _check_reference(features: Any, labels: Any, width: int, classes: int) -> None:
    fits = labels.ndim == 1 and features.shape == (len(labels), width)
    _require(fits, f"a reference has {labels.size} labels for features of shape {features.shape}")
    _require(len(labels) >= NEIGHBORS, f"a reference has under {NEIGHBORS} rows")
    is_valid = labels.dtype.kind in "iub" and labels.min() == 0 < labels.max() < classes
    _require(is_valid, f"a reference needs labels of 0, and others under {classes}")


def _check_scores(model: Model) -> None:
    for sign, combiner in model.combiners.items():
        maps = combiner.maps
        _require(combiner.linear.weights.shape == (len(maps),), f"{sign} needs {len(maps)} weights")
        for stage in {*maps, "network", "default"} - {"logits"}:
            _require(f"{sign}/{stage}" in model.scorings, f"{sign} has no stage {stage!r}")
    for name, scoring in model.scorings.items():
        is_valid = 0 < scoring.cutoff <= 1 and min(scoring.half, scoring.full_length) > 0
        _require(is_valid and set(scoring.powers) <= set(MEASURES), f"{name} has invalid scores")
        _require(
            "vote" not in scoring.powers or bool(model.pooled_reference), f"{name} has no vote"
        )
    for method in METHODS:
        for point in OPERATING_POINTS:
            thresholds = model.rules[method][point].thresholds
            _require(bool(thresholds), f"the method {method} assesses nothing")
            for sign, level in thresholds.items():
                _require(sign in SIGNS, f"it assesses {sign!r}, which this release does not know")
                _require(0 <= level <= 1, f"the threshold of {sign} is {level}")
                _require(sign in model.combiners or not SIGNS[sign].outlined, f"{sign} has no map")
