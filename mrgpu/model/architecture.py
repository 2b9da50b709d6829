"""The network's layers and heads: a small U-Net that works at half the working scale."""

from mrgpu_kernels.network import Layer

HEADS = (
    "hemorrhage",
    "white_center",
    "whitening",
    "orange_vessel",
    "white_vessel",
    "exudate",
    "disc",
    "fovea",
    "vessels",
)
"""One output channel each, except the last: thin vessels need a channel for each of the four
working pixels under an output pixel."""

INPUT_SPREAD = 32.0
"""The network sees (normalized color - background color) / this."""


def channels_of(head: str) -> slice:
    first = HEADS.index(head)
    return slice(first, first + (4 if head == HEADS[-1] else 1))


def _rise(name: str, channels: int, skip: str) -> tuple[Layer, Layer]:
    return Layer(f"{name}_up", channels, size=1, upsample=True, add=skip), Layer(name, channels)


# Each layer's number is its stride in working pixels.
LAYERS = (
    Layer("in2", 32, size=6, stride=2),
    Layer("down4", 32, stride=2),
    Layer("in4", 32),
    Layer("down8", 64, stride=2),
    Layer("in8", 64),
    Layer("down16", 96, stride=2),
    Layer("in16", 96),
    Layer("down32", 96, stride=2),
    Layer("in32", 96),
    Layer("out32", 96, add="down32"),
    *_rise("out16", 96, "in16"),
    *_rise("out8", 64, "in8"),
    *_rise("out4", 32, "in4"),
    *_rise("out2", 32, "in2"),
    Layer("heads", len(HEADS) + 3, size=1, relu=False),
)
