"""The parts of a model. It holds everything on which its thresholds depend."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from mrgpu.core.record import Rule
from mrgpu_kernels.network.layers import Network

SHRINK = 8
"""The background color, and the input of a "wide_color" network, are this many times smaller than
the working frame."""
NEIGHBORS = 181
"""The k of both votes, as in the 2012 paper."""
MEASURES = ("area", "likelihood", "length", "off_vessels", "vote", "narrow", "certainty")
"""Of a lesion: its working pixels; the mean of its map; its length over `Scoring.full_length`, up
to 1; the share of it that is no vessel; the odds of the vote on the network's features; 1, or 0.1
for a wide lesion that the context network found; and the exponential of its mean logit."""


@dataclass(frozen=True)
class Light:
    """The light normalization: `background + contrast * background * (pixel - m) / (m + floor)`.

    `background` is the RGB of plain retina afterwards. `m` is the median over a square of `window`
    pixels of the small image. The floor is `floor_share` of m's brightest channel plus
    `floor_level` grey levels: it keeps a nearly black channel from turning noise into contrast.
    """

    background: tuple[float, float, float]
    contrast: float
    window: int
    floor_share: float
    floor_level: float


@dataclass(frozen=True)
class Head:
    """A network's logits for one thing: their output `channel`, and the working pixels from one
    value to the next. At a `stride` of 1, four channels hold the pixels of each 2x2 block."""

    channel: int
    stride: int

    @property
    def channels(self) -> slice:
        return slice(self.channel, self.channel + (4 if self.stride == 1 else 1))


@dataclass(frozen=True)
class Segmenter:
    """A network, what it reads, and the `heads` that are taken from it.

    A "normalized" `input` is (normalized RGB - background) / `spread` at the working scale.
    "wide_color" is `retina.light.wide_color` / `spread`. `taps` are the layers whose values are
    averaged over splats for the vote, in a model's first network.
    """

    network: Network
    input: Literal["normalized", "wide_color"]
    spread: float
    heads: Mapping[str, Head]
    taps: tuple[str, ...] = ()


@dataclass(frozen=True)
class Linear:
    """`features @ weights + bias`. Any scaling or selection of features is folded in."""

    weights: NDArray[np.float32]
    bias: float


@dataclass(frozen=True)
class Reference:
    """The splats that vote on the papers' features: (feature - center) / spread, and 0/1 labels."""

    features: NDArray[np.float16]
    labels: NDArray[np.uint8]
    center: NDArray[np.float32]
    spread: NDArray[np.float32]


@dataclass(frozen=True)
class PooledReference:
    """The splats that vote on the network's features: `(pooled - center) @ projection`.

    A label is 0 for no lesion, or else 1 plus the place of its sign in `signs`. Splats are made
    only where the network gives one of those signs a probability of at least `candidate_level`.
    """

    features: NDArray[np.float16]
    labels: NDArray[np.uint8]
    center: NDArray[np.float32]
    projection: NDArray[np.float32]
    signs: tuple[str, ...]
    candidate_level: float


@dataclass(frozen=True)
class Combiner:
    """How a sign's default map is made.

    The sign's "logits" are the greatest of its `heads`. The map is the logistic function of
    `linear` over the `maps`, which are "logits" or stages, times 1 - p for each head in `vetoes`.
    """

    heads: tuple[str, ...]
    maps: tuple[str, ...]
    linear: Linear
    vetoes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scoring:
    """From one stage's map to lesions, and from those to a score.

    Lesions are where the map reaches `cutoff`. A lesion's odds are the product of its `MEASURES`,
    each to its entry in `powers`, over `half`. The score is odds / (odds + 1) for their sum.
    A lesion is faint if its "likelihood" is under `clear_level`.
    """

    cutoff: float
    half: float
    powers: Mapping[str, float]
    clear_level: float = 0
    full_length: float = 1


@dataclass(frozen=True)
class Provenance:
    """`trained_on` has a sentence for each sign. `photographs` are the files' digests."""

    trained_on: Mapping[str, str]
    credit: tuple[str, ...]
    photographs: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """Everything that screening needs.

    Where two `segmenters` have a head of one name, the later one gives it. `linear` holds the
    papers' PLS classifiers by name, `combiners` are by sign, `scorings` by "<sign>/<stage>", and
    `rules` by method and then operating point. A method assesses the signs that its rules name.
    """

    light: Light
    segmenters: tuple[Segmenter, ...]
    reference: Reference
    linear: Mapping[str, Linear]
    combiners: Mapping[str, Combiner]
    scorings: Mapping[str, Scoring]
    rules: Mapping[str, Mapping[str, Rule]]
    provenance: Provenance
    pooled_reference: PooledReference | None = None


def segmenter_of(segmenters: Sequence[Segmenter]) -> dict[str, int]:
    """The place in `segmenters` of the network that gives each head."""
    return {head: index for index, each in enumerate(segmenters) for head in each.heads}
