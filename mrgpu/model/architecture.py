"""The network's layers and heads: a U-Net whose encoder is cut from a ResNet-18."""

from mrgpu_kernels.network.layers import Layer

HEADS = (
    "hemorrhage",
    "white_center",
    "whitening",
    "patchy_whitening",
    "orange_vessel",
    "white_vessel",
    "exudate",
    "disc",
    "fovea",
    "vessels",
)
"""One output channel each, except the last: thin vessels need a channel for each of the four
working pixels under an output pixel.

Whitening has one head for real soft exudates and one for simulated patches. A single head that
learns both takes any pale mottling for a lesion."""

HEADS_OF_SIGN = {
    "hemorrhage": ("hemorrhage",),
    "whitening": ("whitening", "patchy_whitening"),
    "discoloration": ("orange_vessel", "white_vessel"),
}
SIGN_OF_HEAD = {head: sign for sign, heads in HEADS_OF_SIGN.items() for head in heads}

INPUT_SPREAD = 32.0
"""The network sees (normalized color - background color) / this."""


def channels_of(head: str) -> slice:
    first = HEADS.index(head)
    return slice(first, first + (4 if head == HEADS[-1] else 1))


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


# Each layer's number is its stride in working pixels. The same encoder at half the working scale
# is a third cheaper, but loses about 0.02 of hemorrhage AP.
LAYERS = (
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
    Layer("heads", len(HEADS) + 3, size=1, relu=False),
)
