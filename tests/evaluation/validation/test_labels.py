"""How labels are read, matched and completed, on a study that can be worked by hand."""

import csv
import re

import numpy as np
import pytest
from PIL import Image

from mrgpu.evaluation.validation.questions import Implications, questions
from tests.evaluation.validation.studies import screen

PHOTOGRAPHS = [
    ("8", "007", "left", "2024-01-25", 3),
    ("0", "007", "right", "2024-01-25", 3),
    ("blurred", "012", "left", "2024-01-25", 4),
    ("3", "<b>", "left", "day 1", 5),
    ("0", "<b>", "left", "day 2", 5),
    ("", "020", "left", "", 6),
    ("0", "", "", "", ""),
    ("blurred", "007", "right", "2024-01-25", 3),
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return screen(tmp_path_factory.mktemp("study"), PHOTOGRAPHS)


def test_a_worked_example(run, evaluate):
    metrics = evaluate(
        run,
        [
            "Patient ID;Eye;Visit;Haemorrhages",
            "007;OS;;6-20",
            "007;OD;25/01/2024;1 to 5",
            "012;L;;>50",
            "<b>;L;Day 1;None",
            "<b>;L;day 2;0",
            "020;L;;none",
            "099;L;;",
        ],
    )
    eyes = metrics["eyes"]["mr"]
    assert (eyes["sensitivity_counts"], eyes["specificity_counts"]) == ([1, 2], [1, 2])
    misses = eyes["ungradable_as_misses"]
    assert (misses["sensitivity_counts"], misses["specificity_counts"]) == ([1, 3], [1, 3])
    assert metrics["patients"]["mr"]["sensitivity_counts"] == [1, 1]
    assert metrics["eyes"]["hemorrhages"]["ungradable_by_category"] == [1, 0, 0, 0, 1]
    steps = ("screened", "no_label", "unreadable", "ungradable", "analyzed", "analyzed_patients")
    assert [metrics["flow"]["photographs"][step] for step in steps] == [8, 1, 1, 2, 4, 2]
    assert [metrics["flow"]["patients"][step] for step in steps] == [5, 0, 0, 2, 3, 2]
    with (evaluate.out / "cases.csv").open() as file:
        wrong = [r for r in csv.DictReader(file) if r["agree"] == "no" and r["level"] == "eyes"]
    assert {(r["patient"], r["eye"]) for r in wrong} == {("007", "right"), ("<b>", "left")}


def test_every_bad_label_is_listed_at_once(run, evaluate):
    cases = {
        ",007,left,,many,,": "hemorrhages is 'many': write one of 'none', '1 to 5'",
        ",007,left,,05-Jan,,": "made a date",
        ",007,left,,3,,": "hemorrhages is '3'",
        ",007,left,,,maybe,": "mr is 'maybe'",
        ",7,left,,none,,": "'7' is not in the run, which has '007'",
        ",012,right,,none,,": "no right eye",
        ",012,middle,,none,,": "neither left",
        ",<b>,left,,none,,": "say which",
        ",<b>,left,day 3,none,,": "not at 'day 3'",
        ",,left,,none,,": "patient",
        "9.jpg,,,,none,,": "'9.jpg' is not in the run",
        "0.jpg,012,,,none,,": "has the patient '007' in the run",
        ",020,left,,6 to 20,,no": "hemorrhage says that there is none",
        "1.jpg,,,,1 to 5,,": "differs from line 2",
        ",012,,,,no,": "mr is lower than on line 18",
        ",012,left,,,yes,no": None,
    }
    head = ["image,patient,eye,visit,hemorrhages,mr,hemorrhage", ",007,right,,none,,"]
    message = evaluate(run, [*head, *cases, *[",404,left,,none,,"] * 30])
    problems = dict(re.findall(r"line (\d+): (.*)", message))
    expected = {str(line): text for line, text in enumerate(cases.values(), 3) if text}
    assert list(problems)[:-30] == list(expected)
    for line, text in expected.items():
        assert text in problems[line]


def test_unmatched_rows_can_be_left_out_but_bad_ones_cannot(run, evaluate):
    lines = ["Study No,Retinopathy", "007,1", "404,0"]
    options = ("--skip-unmatched", "--column", "patient=Study No", "mr=Retinopathy")
    metrics = evaluate(run, lines, *options)
    assert (metrics["reference"]["unmatched_rows"], metrics["patients"]["mr"]["labelled"]) == (1, 1)
    assert metrics["eyes"] == metrics["photographs"] == {}
    assert "mr is 'x'" in evaluate(run, [*lines, "012,x"], *options)


def test_an_unlabelled_eye_leaves_a_patient_unknown_unless_the_other_is_at_its_worst(run, evaluate):
    assert evaluate(run, ["patient,eye,hemorrhages", "007,left,none"])["patients"] == {}
    some = evaluate(run, ["patient,eye,hemorrhage_count", "007,left,9"])
    assert set(some["patients"]) == {"mr", "hemorrhage"}
    assert some["eyes"]["hemorrhages"]["confusion"][2][2] == 1


def test_photographs_are_found_by_name_and_label_their_eyes(run, evaluate):
    lines = ["image,mr,ward", "0.JPG,1,a", "run-files\\1.jpg,0,a", "6.jpg,0,b"]
    metrics = evaluate(run, lines, "--by", "Ward")
    counts = [metrics[level]["mr"]["labelled"] for level in ("photographs", "eyes", "patients")]
    assert counts == [3, 3, 1]
    assert metrics["fused"]["image_auc"] == 1
    assert metrics["subgroups"]["ward"]["eyes"]["a"]["mr"]["analyzed"] == 2


def test_labels_can_name_the_patients_of_a_run_that_knew_none(tmp_path, evaluate):
    run = screen(tmp_path, [(text, "", "", "", "") for text in ("3", "9", "blurred", "0", "0")])
    who = ("A,L,6-20", "A,L,6-20", "A,L,", "A,R,none", "B,R,none")
    lines = ["image,patient,eye,hemorrhages", *(f"{n}.jpg,{row}" for n, row in enumerate(who))]
    metrics = evaluate(run, lines, "--compare", run)
    for level, count in (("eyes", 3), ("patients", 2)):
        own = metrics[level]["hemorrhages"]
        assert (own["analyzed"], own["agreement"]) == (count, 1)
        assert metrics["comparison"][level]["mr"]["cases"] == count


def test_masks_tell_whether_a_sign_is_there(run, evaluate, tmp_path):
    for name, level in (("marked", 255), ("blank", 0)):
        Image.fromarray(np.uint8([[0, level]])).save(tmp_path / f"{name}.png")
    lines = ["image,hemorrhage_mask", "0.jpg,marked.png", "1.jpg,blank.png", "3.jpg,None"]
    assert evaluate(run, lines)["photographs"]["hemorrhage"]["confusion"] == [[1, 1], [0, 1]]
    assert "line 5: cannot read the mask" in evaluate(run, [*lines, "4.jpg,gone.png"])


@pytest.mark.parametrize(
    ("lines", "options", "expected"),
    [
        (["patient,notes", "007,x"], (), "has no labels"),
        (["patient,mr", "007,"], (), "gives no reference"),
        (["patient,mr", "007,1"], ("--by", "sex"), "no labelled case has a value for sex"),
        (["patient,mr", "007,1"], ("--cross-validate", "camera"), "cannot go with --results"),
        (None, (), "no finished review"),
    ],
)
def test_what_cannot_be_scored_is_explained(run, evaluate, lines, options, expected):
    assert expected in evaluate(run, lines, *options)


def test_the_page_names_no_patient_and_keeps_text_as_text(run, evaluate):
    lines = ["patient,eye,grader,mr", "007,left,<i>,1", "007,left,=b,1", "007,right,<i>,0"]
    evaluate(run, lines, "--compare", run)
    page = (evaluate.out / "validation.html").read_text("utf-8")
    assert "Model and &lt;i&gt;" in page
    assert "007" not in page
    assert ",'=b," in (evaluate.out / "figures.csv").read_text()


@pytest.mark.parametrize(
    ("name", "cell", "level"),
    [
        ("hemorrhages", "21 \N{EN DASH} 50", 3),
        ("hemorrhages", "Not seen", None),
        ("macular_whitening", "<1/3 DA", 1),
        ("macular_whitening", "1/3-1 disc area", 2),
        ("macular_whitening", "> 1", 3),
        ("temporal_whitening", "2.0", 2),
        ("orange_vessels", "Y", 1),
    ],
)
def test_usual_spellings(name, cell, level):
    assert questions()[name].parse(cell) == level


ZONES = [f"{z}_whitening" for z in ("macular", "temporal", "superior", "nasal", "inferior")]


@pytest.mark.parametrize(
    ("columns", "stated", "implied"),
    [
        (ZONES[:1], {ZONES[0]: 2}, {"mr": 1}),
        (ZONES, {ZONES[0]: 0, ZONES[1]: 0}, {"whitening": 0, "mr": 0}),
        (ZONES, {ZONES[1]: 0}, {}),
        (["orange_vessels", "white_vessels"], {"white_vessels": 0}, {}),
        (["orange_vessels", "white_vessels"], {"white_vessels": 1}, {"discoloration": 1, "mr": 1}),
        (["hemorrhages", "mr"], {"hemorrhages": 2}, {"hemorrhage": 1}),
        (
            ["hemorrhages", "papilledema"],
            {"hemorrhages": 0, "papilledema": 1},
            {"hemorrhage": 0, "mr": 0},
        ),
    ],
)
def test_grades_imply_only_what_they_cover(columns, stated, implied):
    assert Implications(columns).complete(stated) == stated | implied
