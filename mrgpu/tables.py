"""images.csv and lesions.csv."""

from collections.abc import Iterator
from dataclasses import fields

from mrgpu.finding import Finding, Lesion

IMAGE_COLUMNS = tuple(f.name for f in fields(Finding) if f.repr)
LESION_COLUMNS = ("path", *(f.name for f in fields(Lesion) if f.repr))


def image_row(finding: Finding) -> list[str]:
    return [cell(getattr(finding, column)) for column in IMAGE_COLUMNS]


def lesion_rows(finding: Finding) -> Iterator[list[str]]:
    for lesion in finding.lesions:
        yield [cell(finding.path), *(cell(getattr(lesion, c)) for c in LESION_COLUMNS[1:])]


def cell(value: object) -> str:
    """Unknown is empty. Text that a spreadsheet would run as a formula gets a leading quote."""
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, tuple):
        return ";".join(value)
    if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")):
        return "'" + value
    return str(value)
