"""Decisions outlive a release, a model and a folder."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from mrgpu.archive.reader import open_run
from mrgpu.cli import main
from mrgpu.core.identity import Identity
from mrgpu.review.carry import carry_decisions
from mrgpu.review.store import Store
from tests.report.cases import lesion, photograph, read_table, said, screened, square

_SAME = ("patient", "eye", "result", "signs", "hemorrhages", "hemorrhage_count", "whitening")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "study") / "results"


def cells(out, names=_SAME):
    return [[row[name] for name in names] for row in read_table(out / "eyes.csv")]


def under_another_model(old, new):
    """Each outline moves by a pixel, their order turns, and the model sees one more hemorrhage."""

    def moved(each):
        return replace(each, x=each.x + 1, outline=tuple((x + 1, y) for x, y in each.outline))

    def changed(entry):
        lesions = (lesion("hemorrhage", 250, 560, 14), *map(moved, reversed(entry.finding.lesions)))
        return replace(entry, finding=replace(entry.finding, lesions=lesions))

    with open_run(old) as run:
        return screened(new, list(map(changed, run.entries())), model_sha256="1" * 64)


def test_the_decisions_of_release_0_1_0_still_apply(released):
    expected = cells(released)
    assert [row[2] for row in expected] == ["signs_found", "no_signs"]
    assert main(["report", str(released), "--pages=1"]) == 0
    assert cells(released) == expected
    assert cells(released, ["reviewed", "graders"]) == [["partly", "Grader 1"], ["yes", "Grader 1"]]
    assert [row["reviewed"] for row in read_table(released / "patients.csv")] == ["partly"]
    assert len(read_table(released / "training" / "manifest.csv")) == 3


def test_a_report_without_its_photographs_says_so_and_removes_nothing(released, caplog):
    assert main(["report", str(released)]) == 0
    labels = {file: file.read_bytes() for file in released.glob("training/**/*.*")}
    for photograph_file in released.parent.glob("*.jpg"):
        photograph_file.unlink()
    assert main(["report", str(released)]) == 1
    assert "gone" in caplog.text
    assert {file: file.read_bytes() for file in released.glob("training/**/*.*")} == labels
    assert [b"data:image" in page.read_bytes() for page in released.glob("report/*")] == [True] * 2


@pytest.mark.parametrize("given", ["folder", "files in it", "files and folder"])
def test_they_are_carried_to_a_run_with_another_model(released, tmp_path, given, capsys):
    expected, new = cells(released), under_another_model(released, tmp_path / "new")
    assert cells(new) != expected
    sources = sorted(released.glob("decisions/*"))
    if given == "files and folder":
        (loose := tmp_path / "a" / "b").mkdir(parents=True)
        sources = [file.rename(loose / file.name) for file in sources]
        assert main(["report", str(new), "--decisions", *map(str, sources)]) == 2
        assert "Name the folder of the run" in capsys.readouterr().err
        sources.append(released)
    for _ in range(2):
        arguments = [released] if given == "folder" else sources
        assert main(["report", str(new), "--decisions", *map(str, arguments)]) == 0
        assert cells(new) == expected
        assert cells(new, ["reviewed"]) == [["partly"], ["yes"]]


def test_verdicts_go_by_outline(tmp_path):
    def run(name, lesions):
        entry = photograph(tmp_path / "a.jpg", Identity("1", "left"), lesions)
        return screened(tmp_path / name, [entry]), [entry]

    places = {"kept": 200, "lost": 300, "false": 400, "grown": 500}
    old, entries = run("old", [lesion("hemorrhage", x, 300, 30) for x in places.values()])
    answers = ("accepted", "accepted", "rejected", "rejected")
    mark = {"kind": "hemorrhage", "outline": square(600, 300, 30)}
    decisions = [said(entries, index, answer) for index, answer in enumerate(answers)]
    Store(old).add([*decisions, said(entries, "drawn 1", "accepted", **mark)])
    sides = {203: 32, 398: 20, 500: 90, 601: 30, 700: 30}
    new, entries = run("new", [lesion("hemorrhage", x, 300, side) for x, side in sides.items()])
    assert "1 photograph" in carry_decisions(old, new)

    def counted():
        assert main(["report", str(new), "--pages=1"]) == 0
        rows = read_table(new / "lesions.csv")
        return {(round(float(r["x"])), r["source"]) for r in rows if r["counted"] == "yes"}

    by_model, by_grader = (203, 500, 700), (300, 600)
    assert counted() == {(x, "model") for x in by_model} | {(x, "grader") for x in by_grader}
    Store(new).add([said(entries, 0, "rejected", day=2)])  # It overrules the carried verdict.
    assert {x for x, _ in counted()} == {300, 500, 600, 700}
