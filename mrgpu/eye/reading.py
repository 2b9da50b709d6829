"""Reading a screened photograph again, without the model."""

from dataclasses import dataclass
from pathlib import Path

from mrgpu.eye.results import Placement
from mrgpu.io.images import Source
from mrgpu.retina.anatomy.geometry import USUAL_DISC_DIAMETER
from mrgpu.retina.frame import FIELD_DEGREES, FIELD_PIXELS, View, read_view

_WIDE = (1.5, 2.5)  # widths, in usual fields: the least that is read finer, and the finest


@dataclass(frozen=True)
class Reading:
    """A photograph, and the field of view in `degrees` to read it at, if not the usual one."""

    source: Source
    degrees: float | None = None

    @staticmethod
    def of(field: Placement, field_degrees: float | None) -> "Reading":
        """A ready-made mosaic, known by its width in disc diameters, keeps its detail."""
        width = field.span_dd * USUAL_DISC_DIAMETER / FIELD_PIXELS
        wide = FIELD_DEGREES * min(width, _WIDE[1]) if width > _WIDE[0] else None
        return Reading(Path(field.file), field.degrees or field_degrees or wide)

    def view(self) -> View:
        return read_view(self.source, self.degrees)
