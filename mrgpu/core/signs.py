"""The table of signs. Columns, colors and wording are all made from it."""

from dataclasses import dataclass

WHITE_CENTERED = "white_centered"


@dataclass(frozen=True)
class Count:
    """A column of images.csv: the counted lesions of a sign, or only those with this `trait`."""

    column: str
    trait: str | None = None


@dataclass(frozen=True)
class Sign:
    """`detector` is the "module:class" that assesses it.
    `title` is the clinician's word, and `color` the 8-bit RGB of its outlines everywhere.

    A sign that is not `outlined` is one judgement for the whole photograph: it has a score, and
    no lesions or map.
    """

    detector: str
    title: str
    color: tuple[int, int, int]
    counts: tuple[Count, ...] = ()
    outlined: bool = True


# The colors are from Okabe and Ito's palette, which color-blind readers can tell apart.
SIGNS = {
    "hemorrhage": Sign(
        "mrgpu.signs.hemorrhage.detector:HemorrhageDetector",
        "Hemorrhages",
        (86, 180, 233),
        (Count("hemorrhage_count"), Count("white_centered_count", WHITE_CENTERED)),
    ),
    "whitening": Sign(
        "mrgpu.signs.whitening.detector:WhiteningDetector", "Whitening", (240, 228, 66)
    ),
    "discoloration": Sign(
        "mrgpu.signs.discoloration.detector:DiscolorationDetector",
        "Vessel discoloration",
        (255, 255, 255),
        (Count("discolored_segment_count"),),
    ),
}
"""By name. Each has a column `<name>_score`."""
