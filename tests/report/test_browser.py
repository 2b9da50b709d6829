"""The pages in real Chromium, opened from files."""

import io
import re
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np
import pytest
from PIL import Image

from mrgpu.cli import main
from mrgpu.core.identity import Identity
from mrgpu.core.signs import SIGNS
from mrgpu.report.listing import Listing
from tests.report import cases
from tests.report.browsing import card, drag, names, on_screen
from tests.report.cases import RUN, failed, lesion, page_of, photograph, publish

MARKUP = '<img src=x onerror="document.title=1"></script>'


def assert_states_its_limits(page):
    text = page.inner_text("body")
    for claim in (
        "never a reason to withhold antimalarial treatment",
        "research software, not validated on malarial retinopathy",
        "hemorrhages alone are non-specific",
        *(sentence.strip() for sentence in RUN.trained_on.values()),
    ):
        assert claim in text


def test_list_ranks_filters_and_keeps_failures_apart(page, out, entries, tmp_path):
    eyes = [
        (photograph(tmp_path / "clear.jpg", Identity(MARKUP, "right")),),
        (failed(tmp_path, "blurred.jpg", "ungradable", "out of focus"),),
        entries,
        (failed(tmp_path, "empty.jpg", "error", "the file is empty"),),
    ]
    publish(out, eyes)
    page.goto((out / "index.html").as_uri())
    assert_states_its_limits(page)
    assert names(page) == ["007", "empty.jpg", "blurred.jpg", MARKUP]
    for name, reason in (("blurred.jpg", "out of focus"), ("empty.jpg", "the file is empty")):
        text = page.locator("tbody tr", has_text=name).inner_text()
        assert reason in text
        assert not re.search("no signs|none|absent", text, re.IGNORECASE)
    borders = "(all) => all.map((each) => getComputedStyle(each).border)"
    assert len(set(page.locator("tbody .result").evaluate_all(borders))) == 4

    page.click("th[data-column=hemorrhages]")
    page.click("th[data-column=hemorrhages]")
    assert names(page)[:2] == [MARKUP, "007"]  # An unknown count is not a low one.
    page.click("#summary [data-result=ungradable]")
    assert names(page) == ["blurred.jpg"]
    page.click("#eyes a")
    assert_states_its_limits(page)
    assert "was not graded, and may have signs" in page.inner_text("main")
    assert "out of focus" in page.inner_text("#photographs")
    page.go_back()
    assert names(page) == ["blurred.jpg"]

    page.click("#summary [data-result='']")
    page.select_option("#filter", "discoloration")
    assert names(page) == ["007"]
    page.select_option("#filter", "")
    page.fill("#search", "CLEAR.jpg")
    page.click("#eyes a")
    assert page.inner_text("h1").startswith(MARKUP)
    assert page.title().startswith(MARKUP)


def test_list_of_50000_eyes_draws_only_a_screenful(page, entries, tmp_path):
    eye = cases.assess(entries)
    scores = np.random.default_rng(0).permutation(50_000) / 50_000
    with (tmp_path / "spool").open("w+") as spool:
        listing = Listing(spool)
        for number, score in enumerate(scores.tolist()):
            listing.add(
                f"{number:016x}", replace(eye, patient=f"P{number}", mr_score=score), entries
            )
        listing.write(tmp_path / "index.html", RUN, [])
    ranked = [f"P{number}" for number in np.argsort(-scores)]
    page.goto((tmp_path / "index.html").as_uri())
    assert names(page) == ranked[:100]
    page.click("#next")
    assert names(page) == ranked[100:200]
    assert page.inner_text("#shown") == "101 to 200 of 50,000"
    page.click("th[data-column=name]")
    assert names(page) == [f"P{number}" for number in range(100)]
    page.fill("#search", "p49999")
    assert names(page) == ["P49999"]


def test_a_list_prints_whole(page, entries, tmp_path):
    with (tmp_path / "spool").open("w+") as spool:
        listing, eye = Listing(spool), cases.assess(entries)
        for number in range(250):
            listing.add(f"{number:016x}", replace(eye, patient=f"P{number}"), entries)
        listing.write(tmp_path / "index.html", RUN, [])
    page.goto((tmp_path / "index.html").as_uri())
    page.click("#next")
    page.evaluate("() => dispatchEvent(new Event('beforeprint'))")
    assert (len(names(page)), page.inner_text("#shown")) == (250, "1 to 250 of 250")


def test_eye_shows_grades_overlays_and_zoom(page, out, entries):
    publish(out, [entries])
    page.goto(page_of(out, entries).as_uri())
    assert_states_its_limits(page)
    assert "1 to 5\t2 counted" in page.inner_text("[data-grade=hemorrhages]")
    assert "not assessed" in page.inner_text("[data-grade=papilledema]")
    assert "Found in 2 of 2 views" in card(page, "White-centered").inner_text()
    assert page.locator("#cards li").count() == page.locator("#lesions g:visible").count() == 4

    style = "(all) => all.map((each) => getComputedStyle(each).strokeDasharray)"
    assert len(set(page.locator("#legend path").evaluate_all(style))) == 3  # not by color alone
    page.uncheck("#legend [value=hemorrhage]")
    assert page.locator("#lesions g:visible").count() == 2
    page.uncheck("#legend [value=zones]")
    assert not page.is_visible(".zones")

    spot, other = on_screen(page, 250, 650), on_screen(page, 350, 650)
    page.mouse.move(*spot)
    page.mouse.wheel(0, -100)
    page.wait_for_function("() => viewer.box !== viewer.home")
    assert on_screen(page, 250, 650) == pytest.approx(spot, abs=1)
    assert on_screen(page, 350, 650)[0] > other[0] + 10
    page.click("#zoom-fit")
    page.select_option("#view", index=2)
    assert page.locator("#lesions g").count() == 2  # those within the second field


@pytest.mark.parametrize("view", [0, 1, 2])
def test_pictures_lie_under_their_outlines(page, out, entries, view):
    """Whichever view is shown, a piece of retina is where the first photograph has it."""
    publish(out, [entries])
    page.goto(page_of(out, entries).as_uri())
    page.select_option("#view", index=view)
    page.evaluate("() => $$('[data-layer]').forEach((layer) => layer.remove())")
    (left, top), (right, bottom) = on_screen(page, 450, 300), on_screen(page, 750, 600)
    clip = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    shown = Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB").resize((300, 300))
    truth = Image.open(entries[0].file).crop((450, 300, 750, 600))
    greens = [np.asarray(image, np.float32)[..., 1] for image in (shown, truth)]
    match = cv2.matchTemplate(greens[0], greens[1][20:-20, 20:-20], cv2.TM_CCOEFF_NORMED)
    assert match.max() > 0.95
    assert np.unravel_index(match.argmax(), match.shape) == pytest.approx((20, 20), abs=3)


def test_a_photograph_that_was_not_joined_is_shown_apart(page, out, entries, tmp_path):
    stray = photograph(
        tmp_path / "stray.jpg", entries[0].identity, [lesion("whitening", 450, 450, 9)]
    )
    publish(out, [(entries[0], stray)])
    page.goto(page_of(out, entries).as_uri())
    assert "may be more lesions than are counted" in page.inner_text("#findings")
    assert page.locator("#lesions g").count() == 3
    card(page, "Zone unknown").locator(".close-up").click()
    assert page.inner_text("#view :checked") == "Photograph 2: stray.jpg (not joined)"
    assert page.locator("#lesions g").count() == 1
    assert page.locator(".zones circle:visible").count() == 0


def test_worst_eye_prints_on_one_page(page, out, tmp_path):
    who = Identity("A long name " * 20, "left", "2026-01-02")
    kinds = [("hemorrhage", "white_centered"), ("whitening", ""), ("discoloration", "orange")]
    kinds.append(("discoloration", "white"))
    lesions = [
        lesion(kind, 450 + 30 * column, 50 + 90 * row, 12, trait)
        for row in range(10)
        for column, (kind, trait) in zip(range(-12, 12, 2), kinds * 3, strict=True)
    ]
    landmarks = {"disc_x": 150.0, "disc_y": 450.0, "fovea_x": 450.0, "fovea_y": 450.0}
    busy = photograph(tmp_path / "busy.jpg", who, lesions, signs=("hemorrhage",), **landmarks)
    bad = [failed(tmp_path, f"{n}.jpg", "ungradable", "out of focus " * 9, who) for n in range(14)]
    publish(out, [(busy, *bad)])
    page.goto(page_of(out, [busy]).as_uri())
    page.click("#reviewing")
    page.check("#kinds [value=whitening]")
    page.uncheck("#legend [value=whitening]")
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
    page.emulate_media(media="print")
    assert_states_its_limits(page)
    assert page.locator("#cards li:visible").count() == 8
    assert "Hemorrhages" in page.inner_text("#legend") and "Whitening" not in page.inner_text(
        "#legend"
    )
    page.emulate_media(media="null")


def test_review_reaches_the_grades_and_the_masks(page, out, entries, tmp_path):
    publish(out, [entries])
    page.goto(page_of(out, entries).as_uri())
    page.click("#reviewing")
    page.fill("#grader", MARKUP)
    card(page, "White-centered").get_by_role("button", name="Accept").click()
    page.click("#zoom-fit")
    page.mouse.click(*on_screen(page, 250, 650))
    page.keyboard.press("r")
    page.click("#zoom-fit")
    page.select_option("#kind", label="Hemorrhage")
    drag(page, *cases.square(1000, 300, 100))  # in the second field alone
    for name, point in (("disc", (140, 420)), ("fovea", (640, 470))):
        page.click(f"[data-tool={name}]")
        page.mouse.click(*on_screen(page, *point))
    page.select_option("#view", index=2)
    page.check("#kinds [value=hemorrhage]")

    numbered = page.locator("#cards b").all_inner_texts()
    page.reload()  # which loses nothing
    assert page.is_visible("#pending")
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as(tmp_path / "decisions.json")
    cases.give(out, entries, tmp_path / "decisions.json")
    (eye,) = publish(out, [entries], pages=0)

    assert eye.signs == ("hemorrhage", "discoloration")
    assert (eye.grades["hemorrhages"].value, eye.grades["whitening"].value) == (3, 0)
    assert eye.charts[0].landmarks.disc == pytest.approx((140, 420), abs=3)
    assert eye.charts[0].landmarks.fovea == pytest.approx((640, 470), abs=3)
    rows = cases.training_masks(out)
    expected = np.zeros((450, 450), bool)
    expected[136:165, 136:165] = expected[125:176, 325:376] = True
    assert (rows["second.jpg"]["hemorrhage_mask"] != expected).sum() < 0.06 * expected.sum()
    assert rows["second.jpg"]["hemorrhage_known_mask"] == ""
    assert rows["first.jpg"]["hemorrhage_known_mask"].sum() == 61**2  # It was not ticked.

    page.reload()
    assert not page.is_visible("#pending")
    assert f"by {MARKUP}; 2 counted lesions left undecided" in page.inner_text("#status")
    assert "3 counted" in page.inner_text("[data-grade=hemorrhages]")
    assert "DD across" in card(page, "Added by grader").inner_text()
    assert page.locator("#cards b").all_inner_texts() == numbered
    page.click("#reviewing")
    card(page, "Added by grader").get_by_role("button", name="Remove").click()
    card(page, "Rejected").get_by_role("button", name="Accept").click()
    assert card(page, re.compile("Added by grader|Rejected")).count() == 0
    page.once("dialog", lambda dialog: dialog.accept())
    page.click("#discard")
    assert card(page, re.compile("Added by grader|Rejected")).count() == 2


def test_an_export_has_the_name_that_was_typed_on_another_eye(page, out, entries, tmp_path):
    other = (photograph(tmp_path / "other.jpg", Identity("8", "left")),)
    publish(out, [entries, other])
    page.goto(page_of(out, entries).as_uri())
    page.click("#reviewing")
    page.keyboard.press("a")
    page.goto(page_of(out, other).as_uri())
    page.click("#reviewing")
    page.fill("#grader", "Ann")
    page.goto(page_of(out, entries).as_uri())
    with page.expect_download() as download:
        page.click("#finish")
    cases.give(out, entries, download.value.path())
    (eye,) = publish(out, [entries])
    assert (eye.review, eye.graders, eye.grades["hemorrhages"].value) == ("yes", ("Ann",), 2)


def test_search_finds_only_what_was_typed_and_retakes_are_listed(page, out, tmp_path):
    def eye(name, *who):
        return (failed(tmp_path, name, "ungradable", "too dark", Identity(*who)),)

    good = photograph(tmp_path / "good.jpg", who := Identity("12", "left", "day 1"))
    bad = [
        failed(tmp_path, "1.jpg", "error", "it is empty", who),
        *eye("2.jpg", *vars(who).values()),
    ]
    eyes = [eye("x.jpg", "009", "left", "day 1"), eye("009.jpg", "1009", "left", "day 30")]
    publish(
        out,
        [
            *eyes,
            eye("day/IMG_3.jpg", "3", "left", "day 13"),
            eye("y.jpg", "4", "left", "Day 3"),
            (good, *bad),
        ],
    )
    page.goto((out / "index.html").as_uri())
    searches = {
        "009": ["009"],
        "day 3": ["4"],
        "009.JPG": ["1009"],
        "img_3": ["3"],
        "12 day 1": ["12"],
        "(": [],
    }
    for typed, found in (searches | {eyes[0][0].eye_key()[:6]: []}).items():
        page.fill("#search", typed)
        assert names(page) == found, typed
    page.fill("#search", "12")
    page.click("#eyes a")
    page.click("text=All eyes")
    assert names(page) == ["12"]
    assert page.inner_text("[data-result=retakes]").split() == ["6", "Photographs", "to", "retake"]
    page.click("[data-result=retakes]")
    first, second = page.locator("#retakes tbody tr").all_inner_texts()
    assert "1.jpg" in first and "it is empty" in first and "too dark" in second


def test_zoom_follows_a_trackpad_and_a_close_up_comes_into_view(page, out, entries):
    publish(out, [entries])
    page.goto(page_of(out, entries).as_uri())
    for _ in range(20):
        page.dispatch_event("#stage", "wheel", {"deltaY": -4, "clientX": 300, "clientY": 400})
    assert 1.1 < page.evaluate("() => viewer.home[2] / viewer.box[2]") < 1.5
    page.set_viewport_size({"width": 500, "height": 700})
    page.locator(".close-up").last.click()
    box = page.locator("#stage").bounding_box()
    assert box["y"] > -1 and box["y"] + box["height"] < 701


def test_a_patient_has_a_timeline_and_a_change_that_zooms(page, out, tmp_path):
    def taken(name, side, visit, *lesions):
        return photograph(tmp_path / name, Identity("7", side, visit), lesions)

    blot = lesion("hemorrhage", 300, 300, 30)
    later = taken("2.jpg", "left", "day 10", blot)
    with mock.patch("mrgpu.eye.change.compare.looks_unchanged", return_value=False):
        cases.screened(
            out, [taken("1.jpg", "left", "day 2"), later, taken("3.jpg", "right", "day 2")]
        )
    assert main(["report", str(out)]) == 0
    page.goto(page_of(out, [later]).as_uri())
    assert page.locator("#timeline thead th").all_inner_texts() == ["Visit", "day 2", "day 10"]
    right, left = page.locator("#timeline tbody tr").all_inner_texts()
    assert "Not photographed" in right and "Hemorrhages: 1 to 5" in left
    assert page.locator("#visits figcaption b").all_inner_texts() == ["day 2", "day 10"]
    colors = "(all) => all.map((each) => getComputedStyle(each).stroke)"
    lines = page.locator(":is(#visits, #lesions) .hemorrhage path:not(.casing)").evaluate_all(
        colors
    )
    assert lines == [f"rgb{SIGNS['hemorrhage'].color}"] * 3
    before = page.get_attribute("#visits svg", "viewBox")
    page.locator("#visits svg").last.dispatch_event("wheel", {"deltaY": -100})
    assert page.get_attribute("#visits svg", "viewBox") != before
    page.locator("#timeline a").first.click()
    assert "right eye" in page.inner_text("h1")
