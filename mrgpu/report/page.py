"""The page of one eye as a file, which holds its own pictures."""

import base64
import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from mrgpu import __version__
from mrgpu.core.files import is_unchanged, replacing
from mrgpu.core.record import RunRecord
from mrgpu.report.case import Case, Stop, page_values
from mrgpu.report.html import write_html
from mrgpu.report.views import draw, read_field
from mrgpu.review.decision import CONVERTER

_MOST_PHOTOGRAPHS = 20  # drawn one by one, so that a page stays small enough to send
_OUT_OF_DATE = (
    b'<body><p class="notice"><b>This page may be out of date.</b> Its photographs have changed '
    b"or gone, so it could not be drawn again. The list of eyes has the present result.</p>"
)


def write_page(
    path: Path, run: RunRecord, case: Case, timeline: Sequence[Stop], taken: Sequence[int] = ()
) -> None:
    """Leaves a page alone that already shows the same, or whose photographs are now away.

    `taken` are the times, in milliseconds, of the decisions that the run holds for this eye. A
    browser forgets its drafts of those.
    """
    entries = case.entries
    change = case.comparison.change if case.comparison else None
    digests = [entry.digest for entry in entries]
    subject = (
        __version__,
        run.model_sha256,
        run.settings,
        run.visit_order,
        case.eye,
        digests,
        change,
        timeline,
    )
    text = repr((CONVERTER.unstructure(subject), case.review, taken))
    stamp = hashlib.sha256(text.encode(errors="replace")).hexdigest()
    old = path.read_bytes() if path.exists() else b""
    if stamp.encode() in old[:200]:
        return
    gone = {n for n, entry in enumerate(entries) if entry.digest and not is_unchanged(entry)}
    if (gone or not any(digests)) and b"data:image/jpeg" in old:
        return _mark_out_of_date(path, old)
    earlier = case.comparison.earlier if case.comparison and case.change else ()
    at_hand = not gone and all(is_unchanged(entry) for entry in earlier if entry.digest)
    read, pictures = lru_cache(_MOST_PHOTOGRAPHS)(read_field), case.pictures(gone, at_hand)
    spared = [each for each in pictures if each.name.startswith("photograph")][_MOST_PHOTOGRAPHS:]
    drawn = [(each, jpeg) for each in pictures if each not in spared and (jpeg := draw(each, read))]
    addresses = {p.name: "data:image/jpeg;base64," + base64.b64encode(j).decode() for p, j in drawn}
    values = page_values(case, [picture for picture, _ in drawn], addresses, gone)
    values["data"]["taken"], values["spared"] = taken, len(spared)
    write_html(path, "eye.html", stamp=stamp * at_hand, run=run, timeline=timeline, **values)


def _mark_out_of_date(path: Path, page: bytes) -> None:
    """The stamp goes too, so that the page is drawn again once its photographs are back."""
    if _OUT_OF_DATE not in page:
        rest = page[page.index(b"<html") :].replace(b"<body>", _OUT_OF_DATE, 1)
        with replacing(path) as partial:
            partial.write_bytes(b"<!doctype html>\n" + rest)
