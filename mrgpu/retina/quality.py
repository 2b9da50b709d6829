"""Refusing photographs in which signs could not be seen.

Where vessels show, lesions would too. So the gate looks for sharp, blood-colored lines, and asks
nothing of the retina between them, which may be covered in lesions. It works at a fixed scale and
without the model, so neither the camera's resolution nor retraining moves it.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.errors import UngradableError
from mrgpu.retina.frame import FIELD_PIXELS, View
from mrgpu.retina.light import BACKGROUND
from mrgpu.retina.retina import Retina

MIN_GRADABLE_SHARE = 0.5

_SHRINK = 4  # Lengths below are in pixels of the working frame, shrunk this many times.
_RIM = 5  # The field's own edge is a line too.
_MIN_AREA = 0.15 * np.pi / 4 * (FIELD_PIXELS / _SHRINK) ** 2  # a field of about 18 degrees
_DIM, _GLARE = 26, (250, 190, 0)  # the brightest channel; red, green and blue
_MIN_BLIND_AREA = 400  # about a third of a disc
_DIRECTIONS, _RUN = 8, 11  # Averaging along this many pixels keeps lines and loses noise.
_MIN_CURVATURE, _NOISE_MARGIN = 0.45, 0.7
_MIN_LENGTH = 25
_REACH = 30  # A vessel vouches for the retina this near, about two thirds of a disc.
# Fine contrast over coarse, along vessels: 0.4 to 0.7 in focus, and 0.3 once blurred by half a
# percent of the field's width.
_MIN_SHARPNESS, _MIN_LOCAL_SHARPNESS = 0.3, 0.25
# Blood darkens red by less than half as much as green, where a shadow darkens both alike.
_MAX_SHADOWINESS = 0.78
_MAX_CLUTTER = 7.5

_Plane = NDArray[Any]


def check_quality(retina: Retina) -> float:
    """The gradable share of the field. Raises `UngradableError` with a reason to act on."""
    view = retina.view
    field = view.mask[::_SHRINK, ::_SHRINK]
    if not has_enough_retina(view):
        raise UngradableError("too little retina in view: center the pupil and move closer")
    inside = cv2.erode(field, np.ones((2 * _RIM + 1,) * 2, np.uint8), borderValue=0) > 0
    if not inside.any():
        raise UngradableError("no retina found: the frame holds only thin marks")
    colors = retina.shared(_colors)
    exposed = _check_exposure(colors, inside)
    _check_color(colors[::2, ::2][inside[::2, ::2]])

    red, green = (_shrunk(retina.backend.download(retina.planes[i])) for i in range(2))
    red, green = red.astype(np.float32), green.astype(np.float32)
    finer, coarser = _blur(green, 1), _blur(green, 3)
    lines = _dark_lines(green, finer, inside)
    fine, coarse = (finer - green) * lines, (coarser - finer) * lines
    if coarse.sum() <= 0:
        raise UngradableError("no retinal vessels are visible: check focus, aim and the lens", 0.0)
    _check_retinal(red, green, coarser, lines, inside)
    sharp = cv2.blur(fine - _MIN_LOCAL_SHARPNESS * coarse, (2 * _REACH + 1,) * 2) > 1e-4
    share = float((sharp & exposed)[inside].mean())
    if fine.sum() < _MIN_SHARPNESS * coarse.sum():
        raise UngradableError("blurred: refocus, and hold the camera still", 0.0)
    if share < MIN_GRADABLE_SHARE:
        raise UngradableError(
            f"vessels are clear in only {share:.0%} of the field: check focus, aim and the lens",
            share,
        )
    return share


def has_enough_retina(view: View) -> bool:
    return bool(np.count_nonzero(view.mask[::_SHRINK, ::_SHRINK]) >= _MIN_AREA)


def lit_outlines(retina: Retina) -> list[NDArray[np.float64]]:
    """The edges of the retina that is neither too dark nor too bright, and of the holes in it, as
    x, y in the working frame. Specks and pinholes are left out."""
    dim, glare = _badly_lit(retina.shared(_colors))
    lit = (retina.view.mask[::_SHRINK, ::_SHRINK] > (dim | glare)).astype(np.uint8)
    edges = cv2.findContours(cv2.medianBlur(lit, 5), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [
        (cv2.approxPolyDP(edge, 1, closed=True)[:, 0].astype(np.float64) + 0.5) * _SHRINK - 0.5
        for edge in edges
        if cv2.contourArea(edge) > _MIN_BLIND_AREA
    ]


def _colors(retina: Retina) -> _Plane:
    return _shrunk(retina.view.pixels)


def _badly_lit(colors: _Plane) -> tuple[_Plane, _Plane]:
    dim = cv2.inRange(colors, np.zeros(3), np.full(3, _DIM - 1.0)) > 0
    return dim, cv2.inRange(colors, np.array(_GLARE, float), np.full(3, 255.0)) > 0


def _check_exposure(colors: _Plane, inside: _Plane) -> _Plane:
    """Where the retina is neither too dark nor too bright."""
    dim, glare = _badly_lit(colors)
    exposed = ~(dim | glare)
    if (share := float(exposed[inside].mean())) >= MIN_GRADABLE_SHARE:
        return np.asarray(exposed)
    if dim[inside].sum() > glare[inside].sum():
        raise UngradableError("underexposed: raise the flash, or dilate the pupil", share)
    raise UngradableError("overexposed: lower the flash", share)


def _check_color(colors: _Plane) -> None:
    red, green, blue = np.median(colors, axis=0)
    if np.median(np.ptp(colors, axis=1)) < 0.08 * max(red, green, blue):
        raise UngradableError("no color, as in an angiogram: a color fundus photograph is needed")
    if blue > 1.2 * red and blue > green:
        raise UngradableError("bluer than any retina: are red and blue swapped?")
    if green > 1.5 * red:
        raise UngradableError("red-free: a color fundus photograph is needed")


def _check_retinal(
    red: _Plane, green: _Plane, smooth_green: _Plane, lines: _Plane, inside: _Plane
) -> None:
    """Other scenes have lines that are shadows, or nearly so and amid strong clutter."""
    red_dip = (_blur(red, 3) - red)[lines].sum() / BACKGROUND[0]
    shadowiness = red_dip * BACKGROUND[1] / (smooth_green - green)[lines].sum()
    clutter = np.median(np.abs(smooth_green[inside] - BACKGROUND[1]))
    if shadowiness > _MAX_SHADOWINESS or shadowiness * clutter > _MAX_CLUTTER:
        raise UngradableError("not a retina: nothing in view has the color of blood vessels")


def _dark_lines(green: _Plane, smooth: _Plane, inside: _Plane) -> NDArray[np.bool_]:
    """Long valleys that stand out of the noise."""
    xx, yy = (cv2.Sobel(smooth, -1, *order, ksize=1) for order in ((2, 0), (0, 2)))
    xy = cv2.Sobel(smooth, -1, 1, 1, ksize=1, scale=0.25)
    most, least = np.zeros_like(smooth), np.zeros_like(smooth)
    steps = np.arange(_RUN) - _RUN // 2
    for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        run = np.zeros((_RUN, _RUN), np.float32)
        np.add.at(run, tuple(np.rint(np.outer((cos, -sin), steps)).astype(int) + _RUN // 2), 1)
        across = cv2.scaleAdd(xy, 2 * cos * sin, cv2.addWeighted(xx, cos**2, yy, sin**2, 0))
        along = cv2.filter2D(across, -1, run / _RUN)
        most, least = np.maximum(most, along), np.minimum(least, along)
    # At the finest scale there is mostly noise, however many lesions there are.
    taps = np.array([1, -2, 1], np.float32) / 6**0.5
    grain = cv2.sepFilter2D(green, -1, taps, taps)
    noise = float(np.median(np.abs(grain[inside])))
    valleys = (most + least > max(_MIN_CURVATURE, _NOISE_MARGIN * noise)) & inside
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(valleys.astype(np.uint8))
    is_long = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= _MIN_LENGTH
    return np.asarray(is_long[np.asarray(labels, np.int32)] & valleys)


def _shrunk(image: _Plane) -> _Plane:
    return cv2.resize(image, None, fx=1 / _SHRINK, fy=1 / _SHRINK, interpolation=cv2.INTER_AREA)


def _blur(plane: _Plane, sigma: float) -> _Plane:
    return cv2.GaussianBlur(plane, (0, 0), sigma)
