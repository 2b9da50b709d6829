"""Bringing the description of an older model to the present format.

The numbers here are those that release 0.1.0 kept in its code. They never change.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LIGHT = {
    "background": (160, 96, 56),
    "contrast": 1.5,
    "window": 41,
    "floor_share": 0.1,
    "floor_level": 3,
}
_HEADS = (
    *("hemorrhage", "white_center", "whitening", "patchy_whitening", "orange_vessel"),
    *("white_vessel", "exudate", "disc", "fovea", "vessels"),
)
# For each sign: its heads, the papers' stage that joins them, and the heads that veto it.
_COMBINERS = {
    "hemorrhage": (["hemorrhage"], "knn", []),
    "whitening": (
        ["whitening", "patchy_whitening"],
        "pls",
        ["exudate", "hemorrhage", "white_center"],
    ),
    "discoloration": (["orange_vessel", "white_vessel"], "pls", []),
}
_PLAIN = {"area": 1, "likelihood": 1}
_PAPER_SCORINGS = {
    "hemorrhage/knn": {"half": 2000, "powers": _PLAIN},
    "hemorrhage/unsupervised": {"half": 20000, "powers": _PLAIN},
    "hemorrhage/hybrid": {"half": 1000, "powers": _PLAIN},
    "whitening/pls": {"half": 1, "powers": _PLAIN},
    "discoloration/pls": {"half": 10, "powers": {}},
}
_NETWORK_SCORINGS = {
    "hemorrhage": {"half": 0.5, "powers": {"area": 0.25, "likelihood": 10, "off_vessels": 6}},
    "whitening": {"half": 100, "powers": {"area": 0.75, "likelihood": 8}},
    "discoloration": {
        "half": 1500,
        "powers": {"area": 1, "likelihood": 4, "length": 1},
        "full_length": 80,
    },
}


def from_format_1(old: dict[str, Any], array: Callable[[str], NDArray[Any]]) -> dict[str, Any]:
    """`array` opens an array of the file by the name that stands for it in the description."""
    linear = dict(old["linear"])
    scorings = _PAPER_SCORINGS | {
        f"{sign}/{stage}": scoring
        for sign, scoring in _NETWORK_SCORINGS.items()
        for stage in ("network", "default")
    }
    rules = {}
    for method, points in old["thresholds"].items():
        fusion = linear.pop(f"fusion/{method}")
        weights, bias = array(fusion["weights"]), fusion["bias"]
        rules[method] = {point: _rule(levels, weights, bias) for point, levels in points.items()}
    combiners = {
        sign: {
            "heads": heads,
            "maps": ["logits", stage],
            "linear": linear.pop(f"{sign}/combiner"),
            "vetoes": vetoes,
        }
        for sign, (heads, stage, vetoes) in _COMBINERS.items()
    }
    networks = [{"network": old["network"], "heads": _HEADS}, *old.get("tuned", [])]
    return {
        "light": _LIGHT,
        "segmenters": [_segmenter(**each) for each in networks],
        "reference": old["reference"],
        "linear": linear,
        "combiners": combiners,
        "scorings": {
            name: {**own, "cutoff": old["cutoffs"][name]} for name, own in scorings.items()
        },
        "rules": rules,
        "provenance": old["provenance"],
    }


def _segmenter(network: Any, heads: list[str]) -> dict[str, Any]:
    places = {h: {"channel": _HEADS.index(h), "stride": 1 if h == "vessels" else 2} for h in heads}
    return {"network": network, "input": "normalized", "spread": 32.0, "heads": places}


def _rule(levels: dict[str, float], weights: NDArray[Any], bias: float) -> dict[str, Any]:
    """Format 1 compared 0.5 + tanh(2 * (weights @ scores + bias) - 1) / 2 with the level "mr"."""
    signs = [sign for sign in _COMBINERS if sign in levels]
    fused = float(np.clip(levels["mr"], 1e-9, 1 - 1e-9))
    total = max((math.atanh(2 * fused - 1) + 1) / 2 - bias, 1e-9)
    return {
        "thresholds": {sign: levels[sign] for sign in signs},
        "weights": dict(zip(signs, (weights / total).tolist(), strict=True)),
    }
