"""Whether the macula was seen. An eye is never cleared while its macula is hidden."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from mrgpu.core.finding import Finding
from mrgpu.core.record import Rule
from mrgpu.eye.grading.grades import MIN_SEEN_CENTER
from mrgpu.eye.grading.zones import FOVEA, MACULA, find_zones
from mrgpu.eye.results import Chart, Landmarks, Placement, Point
from mrgpu.signs.fusion import decide

MACULA_HIDDEN = (
    "the macula is hidden by shadow, glare or haze: center the pupil or dilate it, and retake"
)

_FOVEA_DISTANCE_DD = 2.5  # from the disc's center
_MIN_OFF_CENTER_DD = 1.2  # A disc this far from the field's center has the macula on that side.


def decide_photograph(finding: Finding, rule: Rule) -> Finding:
    """`decide`, and then `unless_macula_hidden`. It also takes what an earlier call gave."""
    if finding.reason == MACULA_HIDDEN:
        finding = replace(finding, status="ok", reason="")
    return unless_macula_hidden(decide(finding, rule))


def unless_macula_hidden(finding: Finding) -> Finding:
    """A finding with no signs becomes ungradable if its macula is hidden.

    It keeps what was measured, since another rule may find signs in it.
    """
    if finding.result == "no_signs" and hides_macula(finding):
        return replace(
            finding, status="ungradable", reason=MACULA_HIDDEN, result=None, mr_score=None
        )
    return finding


def hides_macula(finding: Finding) -> bool:
    """Whether the macula of a gradable photograph is in the frame, but cannot be seen."""
    assert finding.disc_diameter_px, "a gradable finding has a unit of size"
    field = Placement(0, finding.path, "", finding.field_outline, lit=finding.lit_outlines)
    disc, fovea = (
        None if x is None or y is None else (x, y)
        for x, y in ((finding.disc_x, finding.disc_y), (finding.fovea_x, finding.fovea_y))
    )
    return _is_hidden(Chart((field,), Landmarks(disc, fovea, finding.disc_diameter_px)))


def macula_is_hidden(charts: Sequence[Chart]) -> bool:
    """Whether some chart of an eye hides the macula, and none shows it."""
    return any(map(_is_hidden, charts)) and not any(map(shows_macula, charts))


def shows_macula(chart: Chart) -> bool:
    if not (zones := find_zones(chart.landmarks)):
        return False
    shown = zones.shown(field.seen for field in chart.fields)
    return zones.share_of(MACULA, shown) >= MIN_SEEN_CENTER and not _is_hidden(chart)


def _is_hidden(chart: Chart) -> bool:
    """Whether the macula or the foveal zone is mostly in the frame, and mostly unseen there."""
    if not any(field.lit for field in chart.fields):
        return False
    # A black shadow at the rim looks like the surround, and leaves a bay in the field's outline.
    frames = [cv2.convexHull(np.array(f.outline, np.float32))[:, 0] for f in chart.fields]
    for fovea in _fovea_places(chart):
        zones = find_zones(replace(chart.landmarks, fovea=fovea))
        assert zones, "there is a fovea"
        framed = zones.shown([frame] for frame in frames)
        shown = zones.shown(field.seen for field in chart.fields)
        for zone in (FOVEA, MACULA):
            in_frame = zones.share_of(zone, framed)
            if in_frame >= 0.5 and zones.share_of(zone, shown) < MIN_SEEN_CENTER * in_frame:
                return True
    return False


def _fovea_places(chart: Chart) -> Iterator[Point]:
    """Where the fovea is, or may be. It is often not found just because it is hidden."""
    marks = chart.landmarks
    if marks.fovea:
        yield marks.fovea
        return
    corners = np.array(chart.fields[0].outline)
    x, y = ((corners.min(0) + corners.max(0)) / 2).tolist()
    if marks.disc is None:
        yield x, y
        return
    disc, diameter = complex(*marks.disc), marks.disc_diameter_px
    inward = complex(x, y) - disc
    off_center = abs(inward) > _MIN_OFF_CENTER_DD * diameter
    for direction in [inward / abs(inward)] if off_center else [-1, 1]:
        place = disc + direction * _FOVEA_DISTANCE_DD * diameter
        yield place.real, place.imag
