import io
import re
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest
from PIL import Image

from mrgpu.core.identity import Identity
from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import APART, Change, Layout, LesionChange
from mrgpu.eye.shapes import outline_of
from mrgpu.eye.warp import Warp
from mrgpu.report.case import Case
from mrgpu.report.page import write_page
from mrgpu.report.views import Comparison, draw, pictures_of
from mrgpu.review.review import Review
from tests.report.cases import (
    RUN,
    assess,
    decide,
    failed,
    lesion,
    page_of,
    photograph,
    publish,
    review,
)


@pytest.fixture
def eyes(tmp_path):
    """From the least suspicious to the most."""
    blot = [lesion("hemorrhage", 300, 300, 30)]
    return [
        (photograph(tmp_path / "clear.jpg", Identity("../a", "left"), mr_score=0.99),),
        (failed(tmp_path, "dark.jpg", "ungradable", "too dark"),),
        (photograph(tmp_path / "mild.jpg", Identity(), blot, mr_score=0.6),),
        (photograph(tmp_path / "severe.jpg", Identity(), blot, mr_score=0.8),),
    ]


def drawn(out, eyes):
    return [page_of(out, entries).exists() for entries in eyes]


def test_pages_go_to_the_most_suspicious_and_then_to_those_asked_for(out, eyes):
    publish(out, eyes, pages=1)
    assert drawn(out, eyes) == [False, False, False, True]
    assert "Hemorrhages alone (non-specific)" in page_of(out, eyes[3]).read_text("utf-8")
    written = page_of(out, eyes[3]).stat().st_mtime_ns
    publish(out, eyes, pages=3)
    assert drawn(out, eyes) == [False, True, True, True]
    publish(out, eyes, pages=0, names=("../a",))
    assert all(drawn(out, eyes))
    assert page_of(out, eyes[3]).stat().st_mtime_ns == written
    with pytest.raises(MrgpuError, match="is named 'nobody'"):
        publish(out, eyes, pages=0, names=("nobody", "mild.jpg"))


def test_no_page_outlives_its_result(out, eyes):
    publish(out, eyes, pages=None)
    (notes := out / "report" / "notes.html").write_text("mine")
    decide(out, eyes[3], review(eyes[3][0], rejected=(0,)))
    assert drawn(out, eyes) == [False, False, False, True]
    assert 'class="result no_signs"' in page_of(out, eyes[3]).read_text("utf-8")
    assert notes.read_text() == "mine"


def test_a_changed_photograph_is_not_drawn_under_old_outlines(out, eyes):
    (entry,) = eyes[3]
    original = entry.file.read_bytes()
    entry.file.write_bytes(eyes[0][0].file.read_bytes())
    publish(out, eyes, pages=1)
    text = page_of(out, [entry]).read_text("utf-8")
    assert "changed or gone since screening" in text
    assert "data:image" not in text
    entry.file.write_bytes(original)
    publish(out, eyes, pages=0)
    assert "data:image" in page_of(out, [entry]).read_text("utf-8")


def test_a_page_and_its_labels_outlive_their_photograph(out, eyes):
    (entry,) = eyes[3]
    publish(out, [eyes[3]])
    decide(out, eyes[3], review(entry, accepted=(0,)))
    labels = {file: file.read_bytes() for file in out.glob("training/**/*.*")}
    assert len(labels) == 3
    away = entry.file.rename(entry.file.with_name("away"))
    decide(out, eyes[3], review(entry, day=2, rejected=(0,)))
    assert {file: file.read_bytes() for file in out.glob("training/**/*.*")} == labels
    text = page_of(out, [entry]).read_text("utf-8")
    assert "data:image/jpeg" in text and "This page may be out of date" in text
    away.rename(entry.file)
    publish(out, [eyes[3]])
    text = page_of(out, [entry]).read_text("utf-8")
    assert 'class="result no_signs"' in text and "out of date" not in text


def test_a_page_of_many_photographs_draws_only_some_alone(out, tmp_path):
    entries = [photograph(tmp_path / f"{n}.jpg", Identity("7", "left"), shrink=3) for n in range(3)]
    with mock.patch("mrgpu.report.page._MOST_PHOTOGRAPHS", 2):
        publish(out, [entries])
    text = page_of(out, entries).read_text("utf-8")
    assert text.count("data:image/jpeg") == 2 and "Not drawn alone on this page: 1." in text


def pictures(entry, **options):
    return [draw(each, **options) for each in pictures_of(assess([entry]), [entry], ())]


@pytest.mark.parametrize("status", ["ok", "ungradable"])
@pytest.mark.parametrize("size", [None, (600, 600), (800, 600), (800, 450)])
def test_text_burnt_into_a_corner_is_not_shown(eyes, status, size):
    """With a `size`, the retina fills the frame. No retina is as blue as the text."""
    (entry,) = eyes[0]
    image, finding = Image.open(entry.file), replace(entry.finding, status=status)
    if size:
        image = Image.open(RETINA).crop((300, 400, 300 + size[0], 400 + size[1]))
        edge = ((0, 0), (size[0], 0), size, (0, size[1]))
        finding = replace(finding, field_outline=edge)
    pixels = np.array(image)
    pixels[18:40, 18:110] = pixels[-40:-18, -110:-18] = (0, 0, 255)
    Image.fromarray(pixels).save(entry.file)
    entry = replace(entry, finding=replace(finding, gradable_share=0.2))
    shown = np.asarray(Image.open(io.BytesIO(*pictures(entry))))
    assert shown[..., 2].max() < 220
    assert (shown[..., 0] > 100).mean() > 0.7
    if size and status == "ok":
        assert (
            np.asarray(Image.open(io.BytesIO(*pictures(entry, corners=True))))[..., 2].max() > 240
        )


def test_a_round_field_that_is_clipped_loses_no_retina(eyes):
    (entry,) = eyes[0]
    Image.open(entry.file).crop((0, 130, 900, 770)).save(entry.file)
    edge = np.clip(np.array(entry.finding.field_outline) - (0, 130), (0, 0), (900, 640))
    entry = replace(entry, finding=replace(entry.finding, field_outline=outline_of(edge)))
    shown, whole = (Image.open(io.BytesIO(*pictures(entry, corners=c))) for c in (False, True))
    assert np.mean(shown) == pytest.approx(np.mean(whole), rel=0.003)


@pytest.mark.parametrize(("color", "share"), [((255, 252, 245), 0.0), ((190, 130, 110), None)])
def test_a_photograph_of_a_label_or_a_face_is_not_shown(color, share, tmp_path):
    entry = failed(tmp_path, "label.png", "ungradable", "overexposed, or not a retina")
    pixels = np.zeros((600, 800, 3), np.uint8)
    cv2.circle(pixels, (400, 300), 280, color, -1)
    cv2.putText(pixels, "Examplename", (200, 300), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 3)
    Image.fromarray(pixels).save(entry.file)
    assert not any(pictures(replace(entry, finding=replace(entry.finding, gradable_share=share))))


def test_the_later_visit_shows_its_change_while_both_are_at_hand(out, tmp_path):
    blot = [lesion("hemorrhage", 300, 300, 30)]
    first = photograph(tmp_path / "1.jpg", Identity("7", "left", "<day 1>"), blot)
    second = photograph(tmp_path / "2.jpg", Identity("7", "left", "day 2"))
    before, after = assess([first]), assess([second])
    (found,), fields = before.charts[0].lesions, (e.charts[0].fields for e in (before, after))
    resolved = (LesionChange("resolved", found, found.area_da, 0.0),)
    change = Change("7", "left", "<day 1>", "day 2", "", ("hemorrhage",), 20.0, *fields, resolved)

    def section(change):
        (page := out / "page.html").unlink(missing_ok=True)
        case = Case(after, after, [second], Review("", {}), Comparison(change, [first]))
        write_page(page, RUN, case, [])
        return re.search(r'id="change".*?</section>', page.read_text("utf-8"), re.DOTALL)[0]

    text = section(change)
    assert "Change since visit &lt;day 1&gt;" in text and "data:image" in text
    assert re.findall("<td>(.*?)</td>", text) == ["Hemorrhages", *"0010", "0.04 to 0.00"]
    first.file.write_bytes(second.file.read_bytes())
    assert "data:image" not in section(change)
    assert "<td>" not in section(Change("7", "left", "day 1", "day 2", "another eye"))


def test_a_photograph_that_should_match_and_does_not_is_named(out, entries):
    own, stranger = (
        entries[0],
        replace(entries[1], finding=replace(entries[0].finding, path="x.jpg")),
    )
    layout = Layout((((0, Warp()),), ((1, Warp()),)), ((1, APART),))
    eye = assess_eye([own, stranger], layout, RUN.rule)
    write_page(out / "page.html", RUN, Case(eye, eye, [own, stranger], Review("", {})), [])
    assert "do not match them: x.jpg" in (out / "page.html").read_text("utf-8")


def test_a_method_that_skips_signs_says_so(out, eyes):
    (entry,) = eyes[0]
    finding = replace(entry.finding, scores={"hemorrhage": entry.finding.hemorrhage_score})
    publish(out, [(replace(entry, finding=finding),)])
    text = page_of(out, [entry]).read_text("utf-8")
    assert re.search(r"Macular whitening</th>\s*<td><span[^>]*><i[^>]*>not assessed", text)
    assert "Only hemorrhages were looked for" in text


def test_a_page_explains_old_grades_that_count_more_than_the_signs(tmp_path, out, entries):
    clear = {"signs": (), "result": "no_signs"}
    old = (
        photograph(tmp_path / "a.jpg", Identity(), [lesion("hemorrhage", 400, 400, 9)], **clear),
    )
    publish(out, [old, entries])
    pages = (page_of(out, each).read_text("utf-8") for each in (old, entries))
    assert ["too faint for a sign" in text for text in pages] == [True, False]
