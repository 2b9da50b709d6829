"""How much each lesion adds to its sign's score."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mrgpu.model.parts import Scoring
from mrgpu.retina.retina import Retina
from mrgpu.signs.blobs import Blobs
from mrgpu_kernels.measure.shapes import AREA, HEIGHT, WIDTH
from mrgpu_kernels.runtime.language import Array

_SPARE_VOTES = 0.02  # given to each side, so that a unanimous vote has finite odds
_WIDE = 0.1  # Sheets and pools are so large that they need a scale of their own.


def lengths(blobs: Blobs) -> NDArray[np.float64]:
    """The diagonal of each blob's bounding box, in working pixels."""
    return np.hypot(blobs.shapes[:, WIDTH], blobs.shapes[:, HEIGHT], dtype=np.float64)


def measure(
    retina: Retina,
    blobs: Blobs,
    names: Collection[str],
    heads: tuple[str, ...],
    vote: Callable[[], Array],
) -> dict[str, NDArray[np.float64]]:
    """The named ones of `model.parts.MEASURES` for each blob of the sign with these `heads`.

    `vote` makes the vote's map.
    """
    if not len(blobs):
        return {name: np.zeros(0) for name in names}
    wide = retina.wide_heads(heads) if {"narrow", "certainty"} & set(names) else ()
    active = tuple(head for head in heads if head in wide or retina.networks.stride(head) <= 2)
    planes: dict[str, Callable[[], Array]] = {
        "off_vessels": lambda: retina.probability("vessels"),
        "vote": vote,
        "certainty": lambda: retina.greatest_logits(active),
    }
    if wide:
        planes["narrow"] = lambda: retina.greatest_probability(wide)
    averaged = [name for name in planes if name in names]
    # All in one download, since a GPU waits for each.
    table = blobs.means(retina.backend, *(planes[name]() for name in averaged))
    means = dict(zip(averaged, table, strict=True))
    makers: dict[str, Callable[[], NDArray[Any]]] = {
        "area": lambda: blobs.shapes[:, AREA],
        "likelihood": lambda: blobs.scores,
        "length": lambda: lengths(blobs),
        "off_vessels": lambda: 1 - means["off_vessels"],
        "vote": lambda: (means["vote"] + _SPARE_VOTES) / (1 - means["vote"] + _SPARE_VOTES),
        "certainty": lambda: np.exp(means["certainty"]),
        "narrow": lambda: np.where(means.get("narrow", 0) > blobs.scores / 2, _WIDE, 1),
    }
    return {name: np.asarray(makers[name](), np.float64) for name in names}


def odds_of_lesions(
    scoring: Scoring, measures: Mapping[str, NDArray[np.float64]], count: int
) -> NDArray[np.float64]:
    """The odds of each of `count` lesions."""
    odds = np.full(count, 1 / scoring.half)
    for name, power in scoring.powers.items():
        # False pieces of vessel are short, so length counts only up to that of a sure stretch.
        values = (
            np.minimum(measures[name] / scoring.full_length, 1)
            if name == "length"
            else measures[name]
        )
        odds *= np.maximum(values, 0) ** power
    return odds
