"""Tables written from findings made by hand."""

from dataclasses import replace

from mrgpu.core.identity import Identity
from mrgpu.eye.grading.assessment import assess_eye
from mrgpu.eye.grading.patient import grade_patient
from mrgpu.eye.results import Change, LesionChange
from mrgpu.results import rows
from mrgpu.results.tables import write_tables
from mrgpu.signs.fusion import decide
from tests.eye.findings import RULE, entry, spot, ungradable

PATIENTS = ("007", "=1+1", "NA", "not seen")
KEPT = {
    "age": ("3", "-1.5", "", "12"),
    "ward": ("01", "2", "3", "-4"),
    "beds": ("1", "2", "", "-3"),
}


def decided(*arguments, **fields):
    made = entry(*arguments, **fields)
    return replace(made, finding=decide(made.finding, RULE))


def write_run(out, parquet=False):
    """The patients have 7 hemorrhages; 2 and whitening; none, with no fovea; and no grades."""
    entries = (
        decided([spot(200 + 40 * n, 300) for n in range(7)], 'a, "b"\n.jpg'),
        decided([spot(300, 300), spot(350, 300), spot(400, 400, 40, "whitening")], "@é.jpg"),
        decided([], fovea_x=None, fovea_y=None),
        ungradable(),
    )
    with write_tables(out.joinpath, tuple(KEPT), parquet) as table:
        for number, (patient, own) in enumerate(zip(PATIENTS, entries, strict=True)):
            own = replace(own, identity=Identity(patient, "right", "01"))
            kept = {name: cells[number] for name, cells in KEPT.items()}
            eye = assess_eye([own], None, RULE)
            table["images"].write([rows.image_row(own) | kept])
            table["lesions"].write(rows.lesion_rows(eye, [own]))
            table["eyes"].write([rows.eye_row(eye) | kept])
            table["patients"].write([rows.patient_row(grade_patient([eye])) | kept])
            table["reviews"].write(rows.review_rows(eye, {"Ann": eye}, {"Ann": "finished"}))
            if number == 0:
                gone = LesionChange("resolved", eye.charts[0].lesions[0], 0.04, None)
                change = Change(patient, "right", "01", "02", "", eye.assessed, 9, lesions=(gone,))
                table["changes"].write([rows.change_row(change)])
                table["lesion_changes"].write(rows.lesion_change_rows(change))
    return out
