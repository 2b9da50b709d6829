"""Findings in a clinician's words."""

from collections.abc import Sequence

from mrgpu.core.identity import Entry
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.grades import SCALES
from mrgpu.eye.grading.zones import MACULA, RETINA
from mrgpu.eye.results import Eye, EyeLesion, Grade

RESULT_NAMES = {
    "signs_found": "Signs found",
    "error": "Could not be read",
    "ungradable": "Ungradable",
    "no_signs": "No signs found",
}
"""Most suspicious first: an eye of which nothing is known ranks above one that is clear."""
REVIEW_NAMES = {"no": "no", "partly": "partly", "disputed": "graders disagree", "yes": "yes"}
STATE_NAMES = {"not_started": "Not started", "in_progress": "In progress", "finished": "Finished"}
RETAKE_ADVICE = {
    "error": "Copy the file again from the camera, or take a new photograph.",
    "ungradable": "Take a new photograph.",
}

# Only where the plain rule, which serves any new sign or grade, reads badly.
_LESION_NAMES = {
    "white_centered hemorrhage": "White-centered hemorrhage",
    "orange discoloration": "Orange vessel",
    "white discoloration": "White vessel",
}
_GRADE_NAMES = {"white_centered": "White-centered", "whitening": "Whitening, anywhere"}
_ZONE_NAMES = {"fovea": "foveal zone", "macula": "macula", "periphery": "periphery"}


def result_of(eye: Eye, entries: Sequence[Entry]) -> str:
    return "error" if all(entry.finding.status == "error" for entry in entries) else eye.result


def name_of(eye: Eye, entries: Sequence[Entry]) -> str:
    return eye.patient or entries[0].finding.path


def signs_of(eye: Eye) -> str:
    if eye.signs == ("hemorrhage",):
        return "Hemorrhages alone (non-specific)"
    return ", ".join(SIGNS[sign].title for sign in eye.signs).capitalize()


def lesion_name(kind: str, trait: str) -> str:
    words = f"{trait} {kind}".strip()
    return _LESION_NAMES.get(words, _spoken(words))


def lesion_kinds(sign: str) -> list[str]:
    """The traits with which a grader can draw a lesion of the sign. Empty stands for no trait."""
    traits = (scale.trait for scale in SCALES.values() if scale.sign == sign)
    return list(dict.fromkeys(traits)) if SIGNS[sign].outlined else []


def whole_grades() -> list[str]:
    """The grades that are not of one quadrant."""
    return [name for name, scale in SCALES.items() if not scale.zone.quadrant]


def quadrant_grades() -> list[str]:
    """What follows a quadrant and an underscore in the other grades' names."""
    names = (name.partition("_")[2] for name, scale in SCALES.items() if scale.zone.quadrant)
    return list(dict.fromkeys(names))


def listed_grades() -> list[str]:
    """Those in the list of eyes: all by which a sign is found, and the macula's."""
    return [
        name
        for name, scale in SCALES.items()
        if scale.sign in SIGNS and scale.zone in (RETINA, MACULA) and not scale.is_share_of_lesions
    ]


def grade_name(name: str) -> str:
    return _GRADE_NAMES.get(name, _spoken(name))


def grade_unit(name: str) -> str:
    """What follows a category that is a fraction."""
    scale = SCALES[name]
    if not scale.cutoffs or scale.zone.quadrant:
        return ""
    return {"da": " disc area", "share": " of the zone"}.get(scale.unit, "")


def lesion_facts(lesion: EyeLesion) -> list[str]:
    """Where it is and how large. "DD" is disc diameters."""
    place = f"{lesion.quadrant} {_ZONE_NAMES.get(lesion.zone, 'zone unknown')}"
    facts = [place.strip().capitalize()]
    if lesion.fovea_distance_dd is not None:
        facts.append(f"{lesion.fovea_distance_dd:.1f} DD from fovea")
    if any(scale.sign == lesion.kind and scale.unit == "count" for scale in SCALES.values()):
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
        case "share" if SCALES[name].is_share_of_lesions:
            return f"{percent(grade.value)} of {SIGNS[SCALES[name].sign].title.lower()}"
        case "share":
            return f"{percent(grade.value)} of the zone"
        case "da":
            return f"{_amount(grade.value)} disc areas"
        case unit:
            return plural(round(grade.value), unit.removesuffix("s"))


def percent(share: float | None) -> str:
    return "" if share is None else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _amount(value: float) -> str:
    return "<0.01" if value < 0.01 else f"{value:.2f}"


def _spoken(name: str) -> str:
    return name.replace("_", " ").capitalize()
