"""The detector of each sign, as the table of signs names it."""

from pkgutil import resolve_name

from mrgpu.core.signs import SIGNS
from mrgpu.signs.detector import Detector, LesionDetector


def detector_of(sign: str) -> type[Detector]:
    found: type[Detector] = resolve_name(SIGNS[sign].detector)
    return found


def lesion_detectors() -> dict[str, type[LesionDetector]]:
    """The detectors of the signs that are outlined, by sign."""
    found = {sign: detector_of(sign) for sign in SIGNS}
    return {sign: own for sign, own in found.items() if issubclass(own, LesionDetector)}
