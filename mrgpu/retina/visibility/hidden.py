"""Retina that shadow, glare or haze hides.

A place is hidden if its color is wrong for retina and no vessel shows near it. So a dark fovea, a
pool of blood, and a pale sheet with vessels on it are all seen.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mrgpu.retina.visibility.lines import Lines
from mrgpu.retina.visibility.thumbnail import Plane, Thumbnail, blur, reduce, square

_BLACK = 14  # the brightest channel
_WHITE, _PALE = (245, 232, 0), (250, 190, 0)  # the least red, green and blue
_MIN_CONTRAST = 1.5  # percent, of a line that shows its surroundings to be visible
# Light and saturation are measured against those of the retina along the vessels.
_DEEP, _MILD = 0.3, 0.42  # their product, in a deep shadow or veil and in a mild one
_NEAR, _FAR = 6, 15  # pixels that a vessel clears of each: 0.3 and 0.7 disc diameters
_VEIL_GREEN, _VEIL_SATURATION = 1.25, 0.6  # in a bright veil
_MIN_SATURATION = 0.35  # A greyer retina cannot be told from a veil by its color.
_BLOOD = 1.25  # red over green
_BLOOD_LIGHT = 0.45  # Many cameras redden shadows, so darker blood must be redder.
_FLOOR = 5  # grey levels that steady the ratio of dark channels


@dataclass(frozen=True)
class Hidden:
    """Boolean planes at half the thumbnail's size."""

    dark: Plane
    bright: Plane


def find_hidden(thumbnail: Thumbnail, lines: Lines) -> Hidden:
    colors = reduce(thumbnail.colors, 2)
    black = cv2.inRange(colors, np.zeros(3), np.full(3, float(_BLACK))) > 0
    white = blown_out(colors)
    vessels = lines.places[lines.contrasts > _MIN_CONTRAST]
    if not len(vessels):
        return Hidden(black, white)
    usual = np.median(thumbnail.colors.reshape(-1, 3)[vessels[::4]], axis=0).tolist()
    light, saturation, is_blood = _compare(colors, *usual)
    visible = np.minimum(light, 1) * saturation
    veiled = (
        (colors[..., 1] > _VEIL_GREEN * usual[1]) & (saturation < _VEIL_SATURATION)
    ) | _at_least(colors, _PALE)
    distance = _distance_from(vessels, thumbnail) * thumbnail.inside[1::2, 1::2]
    hidden = np.zeros_like(black)
    for suspect, reach in ((visible < _DEEP, _NEAR), ((visible < _MILD) | veiled, _FAR)):
        odd = suspect & ~is_blood
        hidden |= odd & (cv2.dilate((odd & (distance > reach)).view(np.uint8), square(reach)) > 0)
    bright = white | (hidden & (veiled | (light >= 1)))
    return Hidden((black | hidden) & ~bright, bright)


def blown_out(colors: Plane) -> Plane:
    """Where RGB `colors` are so near saturation that they show nothing."""
    return _at_least(colors, _WHITE)


def _at_least(colors: Plane, least: tuple[int, int, int]) -> Plane:
    return cv2.inRange(colors, np.array(least, float), np.full(3, 255.0)) > 0


def _compare(colors: Plane, red: float, green: float, blue: float) -> tuple[Plane, Plane, Plane]:
    """Light and saturation (at most 1) over those of the usual color, and where it is blood's."""
    reds, greens, blues = cv2.split(blur(colors, 1).astype(np.float32) + 1)
    light = np.maximum(reds, greens) / (max(red, green) + 1)
    saturation = np.ones_like(light)
    if (usual := 1 - (blue + 1) / (red + 1)) > _MIN_SATURATION:
        saturation = np.minimum((1 - blues / reds) / usual, 1)
    redness = (reds + _FLOOR) / (greens + _FLOOR) * ((green + _FLOOR) / (red + _FLOOR))
    return light, saturation, redness * np.minimum(light / _BLOOD_LIGHT, 1) > _BLOOD


def _distance_from(places: Plane, thumbnail: Thumbnail) -> Plane:
    """In pixels of the halved thumbnail. Single pixels of a line are lost in halving it."""
    marks = np.zeros(thumbnail.field.shape, np.uint8)
    marks.put(places, 4)
    return cv2.distanceTransform((reduce(marks, 2) < 2).view(np.uint8), cv2.DIST_L2, 3)
