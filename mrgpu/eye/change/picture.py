"""The picture of a change: both visits side by side, with the same outlines on each."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.eye.registration.mosaic import grid_for, paint, read_views
from mrgpu.eye.results import Change
from mrgpu.eye.shapes import polygon_of

# From Okabe and Ito's palette. New and resolved lesions differ in shape too.
_STYLES = {
    "new": ((240, 228, 66), "new (boxed)"),
    "resolved": ((86, 180, 233), "resolved (circled)"),
    "persisting": ((255, 255, 255), "persisting"),
    "not_compared": ((150, 150, 150), "not compared"),
}
_LONGEST = 1400
_BAR = 44
_DIMMED = 0.4


def draw_change(change: Change, field_degrees: float | None = None) -> NDArray[np.uint8]:
    """uint8 RGB. Retina that only one visit shows is dimmed."""
    visits = (change.before, change.after)
    views = [read_views(fields, field_degrees) for fields in visits]
    warps = [[field.warp for field in fields] for fields in visits]
    grid = grid_for(views[0] + views[1], warps[0] + warps[1], _LONGEST)
    earlier, later = (grid.fill(field.outline for field in fields) for fields in visits)
    titles = (f"Before  {change.visit_before}", f"After  {change.visit_after}")
    panels = []
    for visit, title in enumerate(titles):
        panel = paint(views[visit], warps[visit], grid)
        apart = (earlier & later) == 0
        panel[apart] = panel[apart] * _DIMMED
        for each in change.lesions:
            area = (each.area_before_da, each.area_after_da)[visit]
            if area is not None or each.status != "not_compared":
                _mark(panel, grid.to_pixels(polygon_of(each.lesion)), each.status)
        panels.append(np.vstack([_bar(grid.size[0], [(title, (255, 255, 255))]), panel]))
    legend = [(f"{n} {_STYLES[s][1]}", _STYLES[s][0]) for s, n in change.counts().items()]
    legend.append(("dim retina: seen at one visit only", _STYLES["not_compared"][0]))
    return np.vstack([np.hstack(panels), _bar(2 * grid.size[0], legend)])


def _mark(panel: NDArray[Any], polygon: NDArray[Any], status: str) -> None:
    color, corners = _STYLES[status][0], np.rint(polygon).astype(np.int32)
    cv2.polylines(panel, [corners], True, color, 1, cv2.LINE_AA)
    if status == "new":
        cv2.rectangle(panel, corners.min(0) - 7, corners.max(0) + 7, color, 2)
    elif status == "resolved":
        (x, y), radius = cv2.minEnclosingCircle(corners)
        cv2.circle(panel, (round(x), round(y)), round(radius) + 8, color, 2, cv2.LINE_AA)


def _bar(width: int, phrases: list[tuple[str, tuple[int, int, int]]]) -> NDArray[np.uint8]:
    bar, x = np.zeros((_BAR, width, 3), np.uint8), 16
    font = cv2.FONT_HERSHEY_SIMPLEX
    for text, color in phrases:
        cv2.putText(bar, text, (x, 30), font, 0.8, color, 2, cv2.LINE_AA)
        x += cv2.getTextSize(text, font, 0.8, 2)[0][0] + 40
    return bar
