"""Refusing photographs in which signs could not be seen."""

import numpy as np

from mrgpu.errors import UngradableError
from mrgpu.retina.retina import Retina


def check_quality(retina: Retina) -> None:
    """Raise `UngradableError`, with a reason that a photographer can act on, or return."""
    view = retina.view
    colors = view.pixels[::8, ::8][view.mask[::8, ::8] > 0]
    if not len(colors):
        raise UngradableError("too little retina in view")
    red, green, blue = np.median(colors, axis=0)
    if max(red, green, blue) - min(red, green, blue) < 4:
        raise UngradableError("no color: a color fundus photograph is needed")
    if blue > 1.2 * red:
        raise UngradableError("bluer than any retina: are red and blue swapped?")
    vessels = retina.backend.download(retina.probability("vessels"))[::8, ::8]
    if (vessels > 0.5).sum() < 0.02 * len(colors):
        raise UngradableError("no retinal vessels are visible: check focus, exposure and aim")
