"""Dark lines in a thumbnail. In a retina they are vessels, and where they show, lesions would."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.retina.visibility.thumbnail import Plane, Thumbnail, blur

# Lengths are in pixels of the thumbnail.
_DIRECTIONS, _RUN = 6, 9  # Averaging along this many pixels keeps lines and loses noise.
_MIN_CURVATURE, _NOISE_MARGIN = 0.28, 0.75
_MIN_LENGTH = 22
_CLUTTER_WINDOW = 21
_TILE, _BEST_TILES, _SHARP_QUANTILE = 16, 8, 0.75
_MIN_COARSE = 0.5
_STRONG = 15  # percent; the edge of one black shadow must not outweigh all the vessels
_BLURRED = 0.25  # the sharpness of any line that is much wider than a pixel


@dataclass(frozen=True)
class Lines:
    """Contrasts are in percent of the light around.

    `places` are flat indices of the lines' pixels, and `contrasts` how much darker each is in
    green. `sharpness` is the fine part of that contrast over the coarse part. `clarity` is the
    fine contrast of the clearest lines, beyond what blurred ones have. `shadowiness` is
    the contrast in red over that in green: a shadow darkens both alike, and blood mostly green.
    `clutter` is the usual contrast of everything else.
    """

    places: NDArray[np.intp]
    contrasts: NDArray[np.float32]
    sharpness: float
    clarity: float
    shadowiness: float
    clutter: float


def find_lines(thumbnail: Thumbnail) -> Lines:
    # The floor keeps a nearly black channel from turning its noise into contrast.
    floor = 0.1 * thumbnail.median_color.max() + 3
    percent = (100 * np.log(np.arange(256) + floor)).astype(np.float32)
    red, green = (cv2.LUT(cv2.extractChannel(thumbnail.colors, i), percent) for i in range(2))
    finer, coarser = blur(green, 1), blur(green, 3)
    places = _long_valleys(thumbnail, green, finer)
    on_line, near, around = (plane.take(places) for plane in (green, finer, coarser))
    in_green, in_red = around - on_line, blur(red, 3).take(places) - red.take(places)
    weights = 1 / np.maximum(in_green, _STRONG)
    wider = cv2.blur(coarser, (_CLUTTER_WINDOW,) * 2)
    return Lines(
        places,
        np.asarray(in_green, np.float32),
        *_focus(places, near - on_line, around - near, green.shape[1]),
        float(in_red @ weights / max(in_green @ weights, 1)),
        float(np.median(np.abs(thumbnail.sample(coarser) - thumbnail.sample(wider)))),
    )


def _focus(places: NDArray[np.intp], fine: Plane, coarse: Plane, width: int) -> tuple[float, float]:
    """Sharpness and clarity, from the best tiles. The soft edges of lesions are lines too, and
    would pull a mean down."""
    rows, columns = np.divmod(places, width)
    tiles = rows // _TILE * width + columns // _TILE
    counts = np.bincount(tiles)
    full = counts >= _TILE
    if np.count_nonzero(full) < _BEST_TILES:
        return 0.0, 0.0
    fine, coarse = (np.bincount(tiles, part)[full] / counts[full] for part in (fine, coarse))
    sharpness = np.quantile(fine / np.maximum(coarse, _MIN_COARSE), _SHARP_QUANTILE)
    return float(sharpness), float(np.sort(fine - _BLURRED * coarse)[-_BEST_TILES])


def _long_valleys(thumbnail: Thumbnail, green: Plane, smooth: Plane) -> NDArray[np.intp]:
    xx, yy = (cv2.Sobel(smooth, -1, *order, ksize=1) for order in ((2, 0), (0, 2)))
    xy = cv2.Sobel(smooth, -1, 1, 1, ksize=1, scale=0.25)
    most, least = np.zeros_like(smooth), np.zeros_like(smooth)
    for cos, sin, run in _RUNS:
        across = cv2.scaleAdd(xy, 2 * cos * sin, cv2.addWeighted(xx, cos**2, yy, sin**2, 0))
        along = cv2.filter2D(across, -1, run)
        np.maximum(most, along, out=most)
        np.minimum(least, along, out=least)
    # At the finest scale there is mostly noise, however many lesions there are.
    taps = np.array([1, -2, 1], np.float32) / 6**0.5
    noise = float(np.median(np.abs(thumbnail.sample(cv2.sepFilter2D(green, -1, taps, taps)))))
    valleys = (most + least > max(_MIN_CURVATURE, _NOISE_MARGIN * noise)) & thumbnail.inside
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(valleys.view(np.uint8))
    is_long = np.hypot(boxes[:, cv2.CC_STAT_WIDTH], boxes[:, cv2.CC_STAT_HEIGHT]) >= _MIN_LENGTH
    places = np.flatnonzero(valleys)
    return np.asarray(places[is_long[np.take(labels, places)]], np.intp)


def _run(angle: float) -> tuple[float, float, Plane]:
    """The direction across a line, and a kernel that averages along it."""
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    steps = np.arange(0, _RUN, 2) - _RUN // 2
    kernel = np.zeros((_RUN, _RUN), np.float32)
    kernel[tuple(np.rint(np.outer((cos, -sin), steps)).astype(int) + _RUN // 2)] = 1 / len(steps)
    return cos, sin, kernel


_RUNS = [_run(number * np.pi / _DIRECTIONS) for number in range(_DIRECTIONS)]
