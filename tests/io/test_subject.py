from dataclasses import astuple

import numpy as np
import pytest

from mrgpu.io.subject import join_patients, read_subject
from tests.io.dicoms import SECRETS, write_dicom


@pytest.fixture
def subject(tmp_path):
    def read(**tags):
        file = write_dicom(tmp_path / "a.dcm", np.zeros((4, 4, 3), np.uint8), **tags)
        return read_subject(file, b"a key of some length")

    return read


def test_the_header_gives_eye_time_and_field_of_view_but_names_nobody(subject):
    morning = subject(StudyTime="0800", ImageLaterality="R", HorizontalFieldOfView=20)
    later = subject(StudyDate="20240128", StudyTime="200130.5", IssuerOfPatientID="Examplesite")
    assert (morning.eye, morning.time, morning.field_degrees) == ("right", 8 * 3600, 20)
    assert (later.day - morning.day, later.time, later.field_degrees) == (3, 72090, None)
    assert not any(text in str(astuple(later)) for text in (*SECRETS.values(), "Examplesite"))


def test_the_pictures_time_stands_in_for_the_studys(subject):
    day = subject().day
    taken = subject(StudyDate="", AcquisitionDateTime="20240126093000-0500")
    assert (taken.day, taken.time) == (day + 1, 9.5 * 3600)
    assert subject(ContentDate="20240125", ContentTime="000000").time == 0
    assert subject(ContentDate="20250101", ContentTime="1200").time is None


@pytest.mark.parametrize("nobody", ["", "REMOVED", "0", "N/A", "Anonymized"])
def test_a_placeholder_id_groups_nothing(nobody, subject):
    assert join_patients([subject(PatientID=nobody)]) == [""]


def groups(subjects):
    pseudonyms = join_patients(subjects)
    return [pseudonyms.index(each) for each in pseudonyms]


def test_one_patient_stays_one_through_a_picture_archive(subject):
    relabelled = subject(PatientID="hosp-448812", PatientBirthDate="", PatientName="Z^E")
    subjects = [subject(), subject(IssuerOfPatientID="A"), relabelled, subject(PatientID="other")]
    assert groups(subjects) == [0, 0, 0, 3]


def test_one_id_from_two_hospitals_or_with_two_birth_dates_is_two_people(subject):
    assert groups([subject(IssuerOfPatientID=name) for name in ("A", "B", "", "A")]) == [0, 1, 2, 0]
    assert groups([subject(), subject(PatientBirthDate="20200101"), subject()]) == [0, 1, 0]
