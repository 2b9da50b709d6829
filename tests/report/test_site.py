import base64
import io
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from mrgpu.core.identity import Identity
from mrgpu.errors import MrgpuError
from mrgpu.eye.results import Change, LesionChange
from mrgpu.report.page import write_page
from mrgpu.report.views import Comparison, draw_ungradable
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


def test_text_burnt_into_a_corner_is_not_shown(eyes):
    (entry,) = eyes[0]
    pixels = np.array(Image.open(entry.file))
    pixels[20:50, 20:120:4] = 255
    Image.fromarray(pixels).save(entry.file)
    entry = replace(entry, finding=replace(entry.finding, gradable_share=0.2))
    shown = Image.open(io.BytesIO(base64.b64decode(draw_ungradable(entry).partition(",")[2])))
    assert np.asarray(shown)[:50, :80].max() < 10
    assert np.asarray(shown).max() > 150


@pytest.mark.parametrize(("color", "share"), [((255, 252, 245), 0.0), ((190, 130, 110), None)])
def test_a_photograph_of_a_label_or_a_face_is_not_shown(color, share, tmp_path):
    entry = failed(tmp_path, "label.png", "ungradable", "overexposed, or not a retina")
    pixels = np.zeros((600, 800, 3), np.uint8)
    cv2.circle(pixels, (400, 300), 280, color, -1)
    cv2.putText(pixels, "Examplename", (200, 300), cv2.FONT_HERSHEY_SIMPLEX, 2, (0, 0, 0), 3)
    Image.fromarray(pixels).save(entry.file)
    assert not draw_ungradable(replace(entry, finding=replace(entry.finding, gradable_share=share)))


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
        write_page(page, RUN, after, [second], {}, Comparison(change, [first]))
        return re.search(r'id="change".*?</section>', page.read_text("utf-8"), re.DOTALL)[0]

    text = section(change)
    assert "Change since visit &lt;day 1&gt;" in text and "data:image" in text
    assert re.findall("<td>(.*?)</td>", text) == ["Hemorrhages", *"0010", "0.04 to 0.00"]
    first.file.write_bytes(second.file.read_bytes())
    assert "data:image" not in section(change)
    assert "<td>" not in section(Change("7", "left", "day 1", "day 2", "another eye"))


def test_a_method_that_skips_signs_says_so(out, eyes):
    (entry,) = eyes[0]
    finding = replace(entry.finding, scores={"hemorrhage": entry.finding.hemorrhage_score})
    publish(out, [(replace(entry, finding=finding),)])
    text = page_of(out, [entry]).read_text("utf-8")
    assert re.search(r"Macular whitening</th>\s*<td><i[^>]*>not assessed", text)
    assert "Only hemorrhages were looked for" in text
