"""Grading the ledger's eyes. Nothing here reads a photograph: layouts are stored ones."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from mrgpu.archive.ledger.members import Group
from mrgpu.core.identity import Entry
from mrgpu.core.record import RunRecord
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Chart, Eye, EyeLesion, Layout
from mrgpu.eye.warp import Warp

NOT_REGISTERED = "registration crashed, or a file could not be opened"


def needs_layout(group: Group) -> bool:
    return sum(entry.finding.status == "ok" for entry in group.distinct) > 1


def layout_key(group: Group, record: RunRecord) -> str:
    """Format 1's key, for an eye that it could describe."""
    usual = record.settings.get("field_degrees")

    def name(entry: Entry) -> str:
        # Only a photograph that has scores can become gradable or ungradable under another rule.
        set_aside = bool(entry.finding.scores) and entry.finding.status != "ok"
        degrees = f"@{entry.field_degrees}" if entry.field_degrees != usual else ""
        return entry.digest + degrees + "!" * set_aside

    return hashlib.sha256(ascii(list(map(name, group.distinct))).encode()).hexdigest()


def grade(group: Group, layout: Layout | None, record: RunRecord) -> Eye:
    """The model's word on an eye. Without the `layout` that it needs, its photographs lie apart."""
    if needs_layout(group):
        layout = layout or _apart(group.distinct)
    eye = assess_eye(group.distinct, layout, record.rule)
    for number in range(len(group.distinct), len(group.entries)):
        eye = _with_copy(eye, group.entries, number)
    return eye


def with_notes(eye: Eye, entries: Sequence[Entry]) -> Eye:
    """`eye` with any doubts about whose photographs these are in its reason."""
    paths: dict[str, list[str]] = {}
    for entry in entries:
        if entry.note and entry.note not in eye.reason:
            paths.setdefault(entry.note, []).append(entry.finding.path)
    notes = [f"{own[0]}: {note}" if len(own) == 1 else note for note, own in paths.items()]
    return replace(eye, reason="; ".join(filter(None, [eye.reason, *notes]))) if notes else eye


def _apart(entries: Sequence[Entry]) -> Layout:
    numbers = [number for number, entry in enumerate(entries) if entry.finding.status == "ok"]
    reasons = tuple((number, NOT_REGISTERED) for number in numbers[1:])
    return Layout(tuple(((number, Warp()),) for number in numbers), reasons)


def _with_copy(eye: Eye, entries: Sequence[Entry], number: int) -> Eye:
    """A copy lies where its original does and shows the same lesions. It has had no vote."""
    copy = entries[number]
    path, original = copy.finding.path, copy.copy_of
    source = [entry.finding.path for entry in entries].index(original)
    same_lesions = _places(copy) == _places(entries[source])  # unless their fields of view differ

    def seen_again(lesion: EyeLesion) -> EyeLesion:
        again = [(number, index) for n, index in lesion.sightings if n == source and same_lesions]
        return replace(lesion, sightings=(*lesion.sightings, *again))

    def placed_again(chart: Chart) -> Chart:
        again = [
            replace(field, photograph=number, path=path, file=str(copy.file))
            for field in chart.fields
            if field.photograph == source
        ]
        return replace(
            chart,
            fields=(*chart.fields, *again),
            lesions=tuple(map(seen_again, chart.lesions)),
            candidates=tuple(map(seen_again, chart.candidates)),
        )

    left_out = [replace(each, path=path) for each in eye.unplaced if each.path == original]
    return replace(
        eye, charts=tuple(map(placed_again, eye.charts)), unplaced=(*eye.unplaced, *left_out)
    )


def _places(entry: Entry) -> list[tuple[str, float, float]]:
    return [(lesion.kind, lesion.x, lesion.y) for lesion in entry.finding.lesions]
