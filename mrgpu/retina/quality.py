"""Refusing photographs in which signs could not be seen, and saying which retina was seen.

Where vessels show, lesions would too. The check looks only for sharp, blood-colored lines, so
lesions do not lower the quality. It works at a fixed scale and without the model, so neither the
camera's resolution nor retraining changes it.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import UngradableError
from mrgpu.retina.frame import View
from mrgpu.retina.retina import Retina
from mrgpu.retina.visibility.hidden import Hidden, find_hidden
from mrgpu.retina.visibility.lines import Lines, find_lines
from mrgpu.retina.visibility.thumbnail import Thumbnail, field_share

MIN_GRADABLE_SHARE = 0.4

_MIN_FIELD_SHARE = 0.15  # a field of about 18 degrees
_WIDE_FIELD_SHARE = 1.8  # about 65 degrees
_DIM = 20  # the median of the brightest channel
_MIN_COLOR = 0.04  # the spread of the channels, over the brightest
# Sharpness is 0.4 to 0.8 in focus, and 0.3 once blurred by half a percent of the field's width.
# The soft edges of much blood lower it too, but leave the clarity high.
_MIN_SHARPNESS, _SURE_CLARITY = 0.37, 1.0
# Vessels may be fainter in a wide field, where they are thinner than a pixel, and in a picture with
# no grey veil, where disease is the likelier cause.
_MIN_CLARITY, _MIN_FAINT_CLARITY = 0.52, 0.33
_UNVEILED = 0.25  # blue over red
_MIN_VARIETY, _MAX_VARIETY = 0.8, 28  # grey levels; rounding alone gives 0.3
_SHADOWS, _NEARLY_SHADOWS, _MAX_RED_CLUTTER = 0.97, 0.58, 2.4
_MIN_PATCH = 4000  # working pixels: a fifth of a disc


@dataclass(frozen=True)
class _Measures:
    thumbnail: Thumbnail
    lines: Lines
    hidden: Hidden


def check_quality(retina: Retina) -> float:
    """The share of the field that was seen. Raises `UngradableError` with a reason to act on."""
    if not has_enough_retina(retina.view):
        raise UngradableError("too little retina in view: center the pupil and move closer")
    measures = retina.shared(_measure)
    thumbnail, hidden = measures.thumbnail, measures.hidden
    inside = thumbnail.inside[1::2, 1::2]
    dark, bright = (float(plane[inside].mean()) for plane in (hidden.dark, hidden.bright))
    share = max(0.0, 1 - dark - bright)
    _check_exposure(thumbnail)
    if share < MIN_GRADABLE_SHARE:
        cause = "underexposed or in shadow: raise the flash, or dilate the pupil"
        if bright > dark:
            cause = "overexposed or hazy: lower the flash, and clean the lens"
        raise UngradableError(f"{cause} (only {share:.0%} of the field is seen)", share)
    _check_color(thumbnail)
    _check_retinal(thumbnail, measures.lines)
    red, _, blue = thumbnail.median_color
    may_be_faint = field_share(retina.view) > _WIDE_FIELD_SHARE or blue < _UNVEILED * red
    _check_clarity(measures.lines, _MIN_FAINT_CLARITY if may_be_faint else _MIN_CLARITY)
    return share


def has_enough_retina(view: View) -> bool:
    return field_share(view) >= _MIN_FIELD_SHARE


def lit_outlines(retina: Retina) -> list[NDArray[np.float64]]:
    """The edges of the retina that no shadow, glare or haze hides, and of the holes in it, as
    (n, 2) x, y in the working frame. Specks and pinholes are left out."""
    measures = retina.shared(_measure)
    field, step = measures.thumbnail.field, measures.thumbnail.shrink
    halved = cv2.medianBlur((measures.hidden.dark | measures.hidden.bright).view(np.uint8), 5)
    hidden = cv2.resize(halved, field.shape[::-1], interpolation=cv2.INTER_NEAREST)
    lit = cv2.medianBlur((field > hidden).view(np.uint8), 5)
    edges = cv2.findContours(lit, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        (cv2.approxPolyDP(edge, 1, closed=True)[:, 0].astype(np.float64) + 0.5) * step - 0.5
        for edge in edges
        if cv2.contourArea(edge) * step**2 > _MIN_PATCH
    ]


def _measure(retina: Retina) -> _Measures:
    thumbnail = Thumbnail.of(retina.view)
    if not thumbnail.sample(thumbnail.field).size:
        raise UngradableError("no retina found: the frame holds only thin marks")
    lines = find_lines(thumbnail)
    return _Measures(thumbnail, lines, find_hidden(thumbnail, lines))


def _check_exposure(thumbnail: Thumbnail) -> None:
    if thumbnail.median_color.max() < _DIM:
        raise UngradableError("underexposed: raise the flash, or dilate the pupil", 0.0)


def _check_color(thumbnail: Thumbnail) -> None:
    red, green, blue = thumbnail.median_color
    spread = np.median(np.ptp(thumbnail.sample(thumbnail.colors), axis=1))
    if spread < _MIN_COLOR * max(red, green, blue):
        raise UngradableError("no color, as in an angiogram: a color fundus photograph is needed")
    if blue > 1.2 * red and blue > green:
        raise UngradableError("bluer than any retina: are red and blue swapped?")
    if green > 2.5 * red:
        raise UngradableError("red-free: a color fundus photograph is needed")


def _check_retinal(thumbnail: Thumbnail, lines: Lines) -> None:
    if not lines.sharpness:
        raise UngradableError("no retinal vessels are visible: check focus, aim and the lens", 0.0)
    variety = _color_variety(thumbnail)
    if variety < _MIN_VARIETY:
        raise UngradableError("one color only, as in a red-free picture: full color is needed")
    # Other scenes have lines that are shadows, or strong clutter with other hints of that.
    cluttered = lines.shadowiness * lines.clutter > _MAX_RED_CLUTTER
    unlike = lines.shadowiness > _NEARLY_SHADOWS or variety > _MAX_VARIETY
    if lines.shadowiness > _SHADOWS or (cluttered and unlike):
        raise UngradableError("not a retina: nothing in view has the color of blood vessels")


def _color_variety(thumbnail: Thumbnail) -> float:
    """The spread of the colors across their main axis, in grey levels. A tinted grey has none."""
    colors = thumbnail.sample(thumbnail.colors)
    unclipped = colors[colors.max(axis=1) < 250]
    if len(unclipped) > len(colors) / 2:
        colors = unclipped
    return float(np.sqrt(abs(np.linalg.eigvalsh(np.cov(colors.T))[1])))


def _check_clarity(lines: Lines, least: float) -> None:
    if lines.sharpness < _MIN_SHARPNESS and lines.clarity < _SURE_CLARITY:
        raise UngradableError("blurred: refocus, and hold the camera still", 0.0)
    if lines.clarity < least:
        raise UngradableError("hazy or blurred: refocus, and clean the lens", 0.0)
