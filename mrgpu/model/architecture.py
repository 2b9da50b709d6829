"""The form of the networks that `rebuild` trains: U-Nets whose encoders are cut from a ResNet-18.

Screening never reads this. A model describes its own networks.
"""

from collections.abc import Mapping

from mrgpu.model.parts import SHRINK, Head, Light
from mrgpu_kernels.network.layers import Layer

# The window is about 330 working pixels: two discs.
LIGHT = Light(background=(160, 96, 56), contrast=1.5, window=41, floor_share=0.1, floor_level=3)

_LESIONS = (
    *("hemorrhage", "white_center", "whitening", "patchy_whitening"),
    *("orange_vessel", "white_vessel", "exudate", "disc"),
)
DETAIL_HEADS = {name: Head(i, 2) for i, name in enumerate(_LESIONS)} | {"vessels": Head(8, 1)}
"""Whitening has one head for real soft exudates and one for simulated patches. A single head that
learns both takes any pale mottling for a lesion."""
DETAIL_SPREAD = 32.0
DETAIL_TAPS = ("out8", "out4", "out2")

CONTEXT_HEADS = {
    name: Head(i, 2 * SHRINK) for i, name in enumerate(("sheet", "pool", "disc_area", "fovea_area"))
}
"""The context network sees the whole photograph, small and with its light not normalized. It finds
the landmarks, and what normalization erases: wide sheets of whitening, and pools of blood."""
CONTEXT_SPREAD = 0.25


def layers_for(heads: Mapping[str, Head]) -> tuple[Layer, ...]:
    channels = max(head.channels.stop for head in heads.values())
    return (*_BODY, Layer("heads", channels, size=1, relu=False))


def _residual(name: str, channels: int, source: str, stride: int = 1) -> tuple[Layer, ...]:
    first = Layer(f"{name}_first", channels, stride=stride, source=source)
    if stride == 1:
        return first, Layer(name, channels, add=source)
    short = Layer(f"{name}_short", channels, size=1, stride=stride, relu=False, source=source)
    return short, first, Layer(name, channels, add=short.name)


def _skip(name: str, channels: int) -> Layer:
    """Narrows the layer before it for the decoder."""
    return Layer(name, channels, size=1, relu=False)


def _rise(name: str, channels: int, skip: str) -> tuple[Layer, Layer]:
    return Layer(f"{name}_up", channels, size=1, upsample=True, add=skip), Layer(name, channels)


# Each layer's number is its stride in input pixels. The same encoder at half the working scale
# is a third cheaper, but loses about 0.02 of hemorrhage AP.
_BODY = (
    Layer("in2", 64, size=7, stride=2),
    _skip("skip2", 32),
    Layer("pool4", 64, stride=2, source="in2", pool=True),
    *_residual("in4", 64, "pool4"),
    _skip("skip4", 32),
    *_residual("in8", 128, "in4", stride=2),
    _skip("skip8", 64),
    *_residual("in16", 256, "in8", stride=2),
    _skip("skip16", 96),
    Layer("down32", 96, stride=2, source="in16"),
    Layer("in32", 96),
    *_rise("out16", 96, "skip16"),
    *_rise("out8", 64, "skip8"),
    *_rise("out4", 32, "skip4"),
    *_rise("out2", 32, "skip2"),
)
