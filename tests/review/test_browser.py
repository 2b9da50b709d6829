"""Whole grading jobs in Chromium, against a review server on 127.0.0.1."""

from unittest import mock

import pytest

from mrgpu.archive.publish import catch_up
from mrgpu.errors import MrgpuError
from mrgpu.review.store import Store
from tests.report.browsing import card, drag, names, on_screen
from tests.report.cases import read_table, square
from tests.report.conftest import WINDOW

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser):
    """Fails the test on a script error."""
    context = browser.new_context(viewport=WINDOW)
    problems = []
    tab = context.new_page()
    tab.on("pageerror", lambda error: problems.append(error))
    yield tab
    context.close()
    assert not problems


def open_eye(page, address, patient):
    page.goto(address)
    page.get_by_role("link", name=patient, exact=True).click()
    page.wait_for_selector("#review:visible")


def saved(page):
    expect(page.locator("#saved")).to_have_text("Saved")


def finish(page, then):
    """`then` is the start of the next page's heading."""
    page.click("#finish")
    page.wait_for_selector(f"h1:has-text('{then}')")
    page.wait_for_load_state()


def table(out, name, *columns):
    catch_up(out, 1)
    return [tuple(row[column] for column in columns) for row in read_table(out / f"{name}.csv")]


def selected(page):
    return page.get_attribute("#cards .selected", "data-number")


def test_a_grader_works_through_a_run(page, study, serve, out):
    page.goto(serve())
    assert names(page) == ["B", "A"]
    page.click("#go")
    expect(page.locator("#left")).to_have_text("4 lesions left")
    for part in ("#stage", "#finish", "#kinds", "#legend", "#quadrants", "#cards li >> nth=0"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= 800 and box["x"] + box["width"] <= 1280, part
    assert page.locator("#stage").bounding_box()["height"] > 500

    page.keyboard.press("r")  # the whitening, with no click before it
    expect(page.locator("#signs")).to_have_text("Hemorrhages alone (non-specific)")
    page.keyboard.press("Control+z")
    expect(page.locator("#signs")).to_have_text("Hemorrhages, whitening")
    assert selected(page) == "1"
    page.keyboard.press("Control+Shift+z")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("a")  # the largest hemorrhage
    page.click("#kinds [data-kind=hemorrhage] >> text=Reject rest")
    page.click("#zoom-fit")
    page.select_option("#kind", label="Orange vessel")
    drag(page, *square(700, 500, 60))
    page.click("[data-tool=disc]")
    drag(page, (65, 450), (185, 450))
    page.select_option("#enter-papilledema", "present")
    page.select_option("#side", "left")
    saved(page)
    assert "1 counted" in page.inner_text("[data-grade=hemorrhages]")
    assert "0.38 DD across" in card(page, "2. Hemorrhage").inner_text()
    assert page.inner_text("#left") == "0 lesions left"
    finish(page, "A · right")

    assert "Not counted: sign below threshold" in card(page, "Hemorrhage").inner_text()
    card(page, "Hemorrhage").get_by_role("button", name="Accept").click()
    expect(page.locator("header .result")).to_have_text("Signs found")
    finish(page, "Review")
    assert page.inner_text("#summary [data-result=finished]").startswith("2")
    columns = ("eye", "signs", "hemorrhage_count", "papilledema", "reviewed", "graders")
    assert table(out, "eyes", *columns)[:2] == [
        ("right", "hemorrhage", "1", "not assessed", "yes", "Ann"),
        ("left", "hemorrhage;discoloration", "1", "present", "yes", "Ann"),
    ]


def test_two_blind_graders_and_an_adjudicator(page, study, serve, out):
    for grader, count in (("Ann", "1 to 5"), ("Bo", "6 to 20")):
        page.goto(serve(grader, blind=True))
        page.click("#go")
        finish(page, "B · right")
        assert page.locator("#cards li, header .result").count() == 0
        page.select_option("#enter-hemorrhages", count)
        page.select_option("#enter-macular_whitening", "over 1")
        finish(page, "Review")
    columns = ("result", "hemorrhages", "macular_whitening", "reviewed")
    clear = ("no_signs", "none", "none", "yes")
    assert table(out, "eyes", *columns)[:2] == [
        clear,
        ("signs_found", "6 to 20", "over 1", "disputed"),
    ]
    assert table(out, "patients", "reviewed") == [("yes",), ("disputed",), ("no",)]

    page.goto(serve("Cy"))
    page.click("text=Disagreements: 1 to settle")
    assert page.inner_text(".differences").split("\n") == [
        "They disagree on\tAnn\tBo",
        "Hemorrhages\t1 to 5\t6 to 20",
    ]
    page.get_by_role("link", name="Settle").click()
    page.click("#finish")
    assert "Choose an answer" in page.inner_text("#hint")
    page.click("[data-follow=Bo]")
    saved(page)
    page.click("[data-choose=hemorrhages][value='1 to 5']")
    finish(page, "Disagreements")
    assert "Settled by Cy (adjudicator)" in page.inner_text(".dispute")
    assert table(out, "eyes", *columns)[:2] == [clear, ("signs_found", "1 to 5", "over 1", "yes")]
    assert table(out, "reviews", "grader", "hemorrhages")[2:] == [
        ("Ann", "1 to 5"),
        ("Bo", "6 to 20"),
        ("Cy (adjudicator)", "1 to 5"),
    ]


def test_slips_of_the_hand_do_no_harm(page, study, serve, out):
    open_eye(page, serve(), "B")
    page.keyboard.press("ArrowLeft")
    assert selected(page) == "4"
    page.keyboard.press("ArrowRight")
    assert selected(page) == "1"
    for _ in range(3):
        page.keyboard.down("r")  # held down
    page.keyboard.up("r")
    assert page.inner_text("#left") == "3 lesions left"
    card(page, "Whitening").get_by_role("button", name="Accept").dblclick()
    assert "Accepted" in card(page, "Whitening").inner_text()

    page.click("#zoom-fit")
    page.click("[data-tool=fovea]")
    page.mouse.click(*on_screen(page, 40, 40))
    assert "outside the photograph" in page.inner_text("#hint")
    page.click("[data-tool=draw]")
    drag(page, (300, 500), (307, 501), (314, 500))
    drag(page, (300, 500), (400, 504), (500, 500))
    assert page.locator("#cards li").count() == 4
    for x in (300, 400):
        drag(page, *square(x, 500, 50))
    card(page, "5. Hemorrhage").get_by_role("button", name="Remove").dblclick()
    assert "Added by grader" in card(page, "6. Hemorrhage").inner_text()
    page.keyboard.press("Escape")
    assert page.get_attribute("#stage", "data-tool") == "select"
    page.select_option("#enter-papilledema", "present")
    page.focus("#enter-papilledema")
    page.keyboard.press("a")  # accepts a lesion, and does not choose "absent"
    saved(page)
    assert table(out, "eyes", "hemorrhage_count", "papilledema")[1] == ("4", "present")
    assert not [each for each in Store(out).of([study["B"][0].digest]) if each.subject == "fovea"]

    page.select_option("#enter-macular_whitening", "over 1")
    page.select_option("#enter-whitening", "absent")
    expect(page.locator("#signs")).to_have_text("Hemorrhages alone (non-specific)")
    expect(page.locator("#enter-macular_whitening option:checked")).to_have_text("(none)")

    page.select_option("#use", label="Not this patient's")
    expect(page.locator("header .result")).to_have_text("Ungradable")
    page.click("#undo")
    expect(page.locator("header .result")).to_have_text("Signs found")


def test_a_failed_save_is_said_and_tried_again_and_two_tabs_add_up(page, study, serve, out):
    open_eye(page, serve(), "B")
    other = page.context.new_page()
    other.goto(page.url)
    card(other, "2. Hemorrhage").get_by_role("button", name="Reject").click()
    saved(other)
    with mock.patch.object(Store, "add", side_effect=MrgpuError("the disk is full")):
        page.keyboard.press("r")
        expect(page.locator("#failure")).to_contain_text("Not saved. the disk is full")
    saved(page)
    assert page.is_hidden("#failure")
    assert page.inner_text("#left") == "2 lesions left"
    assert other.inner_text("#left") == "3 lesions left"  # It has not heard of the whitening.
    finish(other, "A · right")
    assert table(out, "eyes", "signs", "hemorrhage_count", "reviewed")[1] == (
        "hemorrhage",
        "2",
        "yes",
    )
