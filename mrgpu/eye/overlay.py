"""A finding, an eye, a mosaic or a change as a picture, which a notebook shows."""

import base64
import html
import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mrgpu.core.finding import Finding, Lesion
from mrgpu.core.signs import SIGNS
from mrgpu.errors import MrgpuError
from mrgpu.eye.change.picture import draw_change
from mrgpu.eye.registration.mosaic import Mosaic, blend, read_views
from mrgpu.eye.results import Change, Eye, EyeLesion
from mrgpu.eye.shapes import Grid
from mrgpu.io.images import Source, read_photograph

_LONGEST = 1000  # pixels
_GROUND = 70  # the grey of a field whose photograph is not at hand


@dataclass(frozen=True, repr=False)
class Overlay:
    """uint8 RGB `pixels`, or None where there is nothing to draw. `signs` are those outlined."""

    pixels: NDArray[np.uint8] | None
    caption: str
    signs: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"Overlay({self.caption!r})"

    def _repr_html_(self) -> str:
        picture = ""
        if self.pixels is not None:
            Image.fromarray(self.pixels).save(jpeg := io.BytesIO(), "JPEG", quality=88)
            data = base64.b64encode(jpeg.getvalue()).decode()
            picture = f'<img src="data:image/jpeg;base64,{data}" alt="" style="max-width:100%">'
        key = "".join(
            f' <span style="background:#222;color:rgb{SIGNS[sign].color};padding:0 .4em">'
            f"{html.escape(SIGNS[sign].title)}</span>"
            for sign in self.signs
        )
        return (
            f"<figure>{picture}<figcaption>{html.escape(self.caption)}{key}</figcaption></figure>"
        )


def overlay(subject: Finding | Eye | Mosaic | Change, photograph: Source | None = None) -> Overlay:
    """The counted lesions, outlined on the photographs, which are read again.

    A finding keeps no pixels. For one that was not made from a file, give its `photograph`.
    """
    if isinstance(subject, Finding):
        return _finding(subject, subject.path if photograph is None else photograph)
    if isinstance(subject, Mosaic):
        return Overlay(subject.pixels, f"Photographs left out: {len(subject.left_out)}.")
    if isinstance(subject, Change):
        caption = subject.reason or ", ".join(f"{n} {s}" for s, n in subject.counts().items())
    else:
        grades = [f"{name} {g.category}" for name, g in subject.grades.items() if g.level]
        caption = _sentences(subject.result, subject.reason, ", ".join(grades))
    try:
        if isinstance(subject, Eye):
            return _eye(subject, caption)
        return Overlay(None if subject.reason else draw_change(subject), caption)
    except MrgpuError as error:
        return Overlay(None, f"{caption} It cannot be drawn: {error}.")


def _finding(finding: Finding, source: Source) -> Overlay:
    caption = _sentences(finding.result or finding.status, finding.reason)
    try:
        read = read_photograph(source, enough=_LONGEST)
    except MrgpuError:
        if not finding.field_outline:
            return Overlay(None, caption)
        grid = Grid.around(np.array(finding.field_outline), _LONGEST)
        pixels: NDArray[Any] = np.dstack([grid.fill([finding.field_outline]) * _GROUND] * 3)
        caption += " To see the photograph too, call mrgpu.overlay(finding, photograph)."
    else:
        grid = Grid.around(np.array([(0, 0), read.shape[::-1]]), _LONGEST)
        pixels = cv2.resize(read.pixels, grid.size, interpolation=cv2.INTER_AREA)
    return _outlined(pixels, grid, (each for each in finding.lesions if each.counted), caption)


def _eye(eye: Eye, caption: str) -> Overlay:
    if not eye.charts:
        return Overlay(None, caption)
    chart = eye.charts[0]
    joined = blend(read_views(chart.fields), [field.warp for field in chart.fields], _LONGEST)
    if eye.unplaced:
        caption += f" Photographs that are not shown: {len(eye.unplaced)}."
    return _outlined(joined.pixels, joined.grid, chart.lesions, caption)


def _outlined(
    pixels: NDArray[Any], grid: Grid, lesions: Iterable[Lesion | EyeLesion], caption: str
) -> Overlay:
    kinds = set()
    for lesion in lesions:
        edges = (lesion.outline or [(lesion.x, lesion.y)], *lesion.holes)
        corners = [np.rint(grid.to_pixels(edge)).astype(np.int32) for edge in edges]
        cv2.polylines(pixels, corners, True, SIGNS[lesion.kind].color, 2, cv2.LINE_AA)
        kinds.add(lesion.kind)
    return Overlay(pixels, caption, tuple(sign for sign in SIGNS if sign in kinds))


def _sentences(*parts: str) -> str:
    texts = [part.replace("_", " ").rstrip(".") for part in parts if part]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in texts)
