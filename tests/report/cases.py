"""Eyes with known lesions and a known layout, so that the report is tested without a model."""

import csv
import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest import mock

import cv2
import numpy as np
from PIL import Image

from mrgpu.archive.reader import Graded
from mrgpu.archive.work import Examined
from mrgpu.core.finding import Finding, Lesion
from mrgpu.core.identity import Entry, Identity
from mrgpu.core.record import RunRecord
from mrgpu.core.samples import RETINA
from mrgpu.core.signs import SIGNS
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.results import Layout
from mrgpu.eye.warp import Warp
from mrgpu.report.case import Case
from mrgpu.report.selection import Wanted
from mrgpu.report.site import Report
from mrgpu.review.carry import take_in
from mrgpu.review.decision import CONVERTER, Decision, group_of, subject_of
from mrgpu.review.decisions import Decisions
from mrgpu.review.format1 import FORMAT, OldReview, fingerprint
from mrgpu.review.outlines import shape_of
from tests.archive import stand_in

RUN = RunRecord(
    started="2026-01-02T03:04:05+00:00",
    versions={"mrgpu": "0.1.0"},
    model_sha256="ab" * 32,
    trained_on={sign: f"What {sign} was learned from. " + "And more. " * 25 for sign in SIGNS},
    credit=("A data set",),
    settings={"method": "default", "operating_point": "specific", "field_degrees": None},
    device="cpu",
    thresholds=dict.fromkeys((*SIGNS, "mr"), 0.5),
)
# The second field lies 300 px to the right of the first, and has half its resolution.
SECOND = Warp(weights=((300.0, 0.0), (2.0, 0.0), (0.0, 2.0)))
LAYOUT = Layout((((0, Warp()), (1, SECOND)),))


def square(x, y, side):
    half = side / 2
    return ((x - half, y - half), (x + half, y - half), (x + half, y + half), (x - half, y + half))


def lesion(kind, x, y, side, trait=""):
    return Lesion(kind, x, y, round(side**2), 0.9, trait, outline=square(x, y, side))


def photograph(file, identity, lesions=(), left=100, shrink=1, **values):
    """A round field, 900 / `shrink` px across, cut from the sample."""
    pixels = np.asarray(Image.open(RETINA))[250:1150, left : left + 900]
    pixels = cv2.copyTo(pixels, cv2.circle(np.zeros((900, 900), np.uint8), (450, 450), 440, 1, -1))
    Image.fromarray(pixels[::shrink, ::shrink]).save(file, quality=90, comment=ascii(file.name))
    edge = cv2.ellipse2Poly((450, 450), (435, 435), 0, 0, 355, 5) / shrink
    signs = tuple(sign for sign in SIGNS if any(each.kind == sign for each in lesions))
    finding = Finding(
        file.name,
        "ok",
        result="signs_found" if signs else "no_signs",
        signs=signs,
        mr_score=0.9 if signs else 0.1,
        scores={sign: 0.9 if sign in signs else 0.0 for sign in SIGNS},
        disc_diameter_px=180 / shrink,
        lesions=tuple(lesions),
        field_outline=tuple(map(tuple, edge.tolist())),
    )
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    return Entry(file, identity, replace(finding, **values), digest)


def two_fields(folder, patient="007"):
    """Hemorrhages at (200, 300), in the first field alone, and at (600, 300), in both. The first
    field also has whitening at (250, 650), and the second an orange vessel at (1000, 500)."""
    who = Identity(patient, "left", "2026-01-02")
    first = [
        lesion("hemorrhage", 200, 300, 40),
        lesion("hemorrhage", 600, 300, 60, "white_centered"),
        lesion("whitening", 250, 650, 80),
    ]
    second = [
        lesion("discoloration", 350, 250, 30, "orange"),
        lesion("hemorrhage", 150, 150, 28, "white_centered"),
    ]
    landmarks = {"disc_x": 125.0, "disc_y": 390.0, "fovea_x": 600.0, "fovea_y": 450.0}
    return (
        photograph(folder / "first.jpg", who, first, **landmarks),
        photograph(folder / "second.jpg", who, second, left=400, shrink=2),
    )


def failed(folder, name, status, reason, who=None):
    return Entry(folder / name, who or Identity(), Finding(name, status, reason))


def assess(entries):
    """Only the photographs of `two_fields` are joined."""
    joined = [entry.finding.path for entry in entries] == ["first.jpg", "second.jpg"]
    return assess_eye(entries, LAYOUT if joined else None, RUN.rule)


def publish(out, eyes, pages=20, names=()):
    """Write the report of `eyes`, each a tuple of entries, and return them as graded."""
    out.mkdir(exist_ok=True)
    decisions, graded = Decisions(out, RUN), []
    with Report(out, RUN, decisions, Wanted(pages, names), 1) as report:
        for entries in eyes:
            work = decisions.gradings(model := assess(entries), entries)
            report.add([(Case(work.eye, model, entries, work.shown), work.labels)])
            graded.append(work.eye)
    return graded


def screened(out, entries, **record):
    """A real run in `out`, whose model gave the findings of these `entries`."""
    manifest = entries[0].file.with_name("manifest.csv")
    with manifest.open("w", newline="", encoding="utf-8") as file:
        who = ((e.file.name, e.identity.patient, e.identity.eye, e.identity.visit) for e in entries)
        csv.writer(file).writerows([("image", "patient", "eye", "visit"), *who])
    findings = {entry.file.name: entry.finding for entry in entries}

    def examine(_, job):
        return Examined(findings[job.file.name], "", "cpu")

    with mock.patch.object(stand_in.StandIn, "examine", examine):
        stand_in.screen([], out, manifest=manifest, record={"thresholds": RUN.thresholds} | record)
    return out


def page_of(out, entries):
    return out / "report" / f"{entries[0].eye_key()}.html"


def said(entries, subject, answer="yes", number=0, grader="Ann", day=1, **more):
    """A decision on one of an eye's photographs. A whole number for a subject is a lesion's."""
    entry, time = entries[number], datetime(2026, 2, day, tzinfo=UTC)
    if isinstance(subject, int):
        found = entry.finding.lesions[subject]
        subject, more = subject_of(found), shape_of(found) | more
    where = entry.finding.path, entry.eye_key(), group_of(each.digest for each in entries)
    return Decision(entry.digest, subject, answer, grader, time, *where, **more)


def review(entry, day=1, **decided):
    """As release 0.1.0 made them."""
    changed = datetime(2026, 2, day, tzinfo=UTC)
    who = fingerprint(entry), entry.finding.path, Warp(), "Grader 1", changed
    return replace(OldReview(*who, (), (), (), None, None, ()), **decided)


def export(file, *reviews):
    file.write_text(json.dumps({"format": FORMAT, "reviews": CONVERTER.unstructure(list(reviews))}))
    return file


def decide(out, entries, *reviews):
    """The eye after these reviews were exported and taken in."""
    out.mkdir(exist_ok=True)
    give(out, entries, export(out / "exported.json", *reviews))
    return publish(out, [entries], pages=0)[0]


def give(out, entries, file):
    """Have a run of this one eye take in a file of decisions."""
    graded = Graded("", assess(entries), entries, assess(entries))
    run = SimpleNamespace(out=out, record=RUN, entries=lambda: entries, eye=lambda _: graded)
    take_in(run, [file])


def read_table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def training_masks(out):
    """For each photograph's name, its row, with the masks read into arrays."""

    def read(cell):
        return np.asarray(Image.open(out / "training" / cell)) if cell.endswith(".png") else cell

    return {
        row["image"].replace("\\", "/").rpartition("/")[2]: {
            column: read(cell) if column.endswith("_mask") else cell for column, cell in row.items()
        }
        for row in read_table(out / "training" / "manifest.csv")
    }
