"""The picture of a change: both visits side by side, with the same outlines on each."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mrgpu.core.signs import SIGNS
from mrgpu.eye.registration.mosaic import grid_for, paint, read_views
from mrgpu.eye.results import Change
from mrgpu.eye.shapes import polygon_of

# A lesion has its sign's color, as everywhere. Its shape shows what became of it.
_KEY = {
    "new": "new (boxed)",
    "resolved": "resolved (circled)",
    "persisting": "persisting (outlined)",
    "not_compared": "not compared (dotted)",
}
_WHITE = (255, 255, 255)
_LONGEST = 1400
_BAR = 44
_DIMMED = 0.4


def draw_change(change: Change, field_degrees: float | None = None) -> NDArray[np.uint8]:
    """uint8 RGB. Retina that only one visit shows is dimmed."""
    visits = (change.before, change.after)
    views = [read_views(fields, field_degrees) for fields in visits]
    warps = [[field.warp for field in fields] for fields in visits]
    grid = grid_for(views[0] + views[1], warps[0] + warps[1], _LONGEST)
    earlier, later = (grid.fill_regions(field.seen for field in fields) for fields in visits)
    titles = (f"Earlier: {change.visit_before}", f"Later: {change.visit_after}")
    panels = []
    for visit, title in enumerate(titles):
        panel = paint(views[visit], warps[visit], grid)
        apart = (earlier & later) == 0
        panel[apart] = panel[apart] * _DIMMED
        for each in change.lesions:
            area = (each.area_before_da, each.area_after_da)[visit]
            if area is not None or each.status != "not_compared":
                _mark(
                    panel,
                    grid.to_pixels(polygon_of(each.lesion)),
                    each.status,
                    SIGNS[each.lesion.kind].color,
                )
        panels.append(np.vstack([_bar(grid.size[0], [(title.rstrip(": "), _WHITE)]), panel]))
    shapes = [(f"{count} {_KEY[status]}", _WHITE) for status, count in change.counts().items()]
    colors = [(SIGNS[s].title, SIGNS[s].color) for s in change.assessed if SIGNS[s].outlined]
    colors.append(("dim retina: not seen at both visits", (150, 150, 150)))
    return np.vstack(
        [np.hstack(panels), *(_bar(2 * grid.size[0], key) for key in (shapes, colors))]
    )


def _mark(panel: NDArray[Any], polygon: NDArray[Any], status: str, color: tuple[int, ...]) -> None:
    corners = np.rint(polygon).astype(np.int32)
    if status == "not_compared":
        for x, y in corners.tolist():
            cv2.circle(panel, (x, y), 1, color, cv2.FILLED)
        return
    cv2.polylines(panel, [corners], True, color, 1, cv2.LINE_AA)
    if status == "new":
        cv2.rectangle(panel, (corners.min(0) - 7).tolist(), (corners.max(0) + 7).tolist(), color, 2)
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
