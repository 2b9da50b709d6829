"""Findings in a clinician's words."""

from collections.abc import Sequence

from mrgpu.core.identity import Entry
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.results import Eye, EyeLesion, Grade

RESULT_NAMES = {
    "signs_found": "Signs found",
    "error": "Could not be read",
    "ungradable": "Ungradable",
    "no_signs": "No signs found",
}
"""Most suspicious first: an eye of which nothing is known ranks above one that is clear."""
SIGN_NAMES = {
    "hemorrhage": "Hemorrhages",
    "whitening": "Whitening",
    "discoloration": "Vessel discoloration",
}
LESION_NAMES = {
    ("hemorrhage", ""): "Hemorrhage",
    ("hemorrhage", "white_centered"): "White-centered hemorrhage",
    ("whitening", ""): "Whitening",
    ("discoloration", "orange"): "Orange vessel",
    ("discoloration", "white"): "White vessel",
}
"""By kind and trait."""

_ZONE_NAMES = {"fovea": "foveal zone", "macula": "macula", "periphery": "periphery"}


def result_of(eye: Eye, entries: Sequence[Entry]) -> str:
    return "error" if all(entry.finding.status == "error" for entry in entries) else eye.result


def name_of(eye: Eye, entries: Sequence[Entry]) -> str:
    return eye.patient or entries[0].finding.path


def signs_of(eye: Eye) -> str:
    if eye.signs == ("hemorrhage",):
        return "Hemorrhages alone (non-specific)"
    return ", ".join(SIGN_NAMES[sign] for sign in eye.signs).capitalize()


def lesion_name(lesion: EyeLesion) -> str:
    return LESION_NAMES.get((lesion.kind, lesion.trait), SIGN_NAMES[lesion.kind])


def lesion_facts(lesion: EyeLesion) -> list[str]:
    """Where it is and how large. "DD" is disc diameters."""
    place = f"{lesion.quadrant} {_ZONE_NAMES.get(lesion.zone, 'zone unknown')}"
    facts = [place.strip().capitalize()]
    if lesion.fovea_distance_dd is not None:
        facts.append(f"{lesion.fovea_distance_dd:.1f} DD from fovea")
    if lesion.kind == "hemorrhage":
        facts.append(f"{_amount(lesion.diameter_dd or 0)} DD across")
    else:
        facts.append(f"{_amount(lesion.area_da or 0)} disc areas")
    if lesion.views > 1:
        facts.append(f"Found in {len(dict(lesion.sightings))} of {lesion.views} views")
    return facts


def measurement(name: str, grade: Grade) -> str:
    """The figure behind the grade of that name, with its unit. Empty where there is none."""
    if not grade.value:
        return ""
    match SCALES[name].unit:
        case "count":
            return f"{grade.value:.0f} counted"
        case "segments":
            return plural(round(grade.value), "segment")
        case "share":
            return percent(grade.value)
        case _:
            return f"{_amount(grade.value)} disc areas"


def percent(share: float | None) -> str:
    return "" if share is None else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _amount(value: float) -> str:
    return "<0.01" if value < 0.01 else f"{value:.2f}"
