import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from mrgpu.errors import MrgpuError
from mrgpu.identity import Identity
from mrgpu.report.views import draw_ungradable
from tests.report.cases import decide, failed, lesion, page_of, photograph, publish, review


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
    shown = Image.open(io.BytesIO(base64.b64decode(draw_ungradable(entry).partition(",")[2])))
    assert np.asarray(shown)[:50, :80].max() < 10
    assert np.asarray(shown).max() > 150


def test_a_method_that_skips_signs_says_so(out, eyes):
    (entry,) = eyes[0]
    finding = replace(entry.finding, whitening_score=None, discoloration_score=None)
    publish(out, [(replace(entry, finding=finding),)])
    text = page_of(out, [entry]).read_text("utf-8")
    assert re.search(r"Macular whitening</th>\s*<td><i[^>]*>not assessed", text)
    assert "Only hemorrhages were looked for" in text
