import json
import shutil

import pytest

from tests.results.runs import PATIENTS, write_run

frictionless = pytest.importorskip("frictionless")


def test_the_validator_passes_the_tables(written):
    report = frictionless.validate(str(written / "datapackage.json"))
    assert report.flatten(["type", "note"]) == []
    assert all(task.stats["rows"] for task in report.tasks)


def test_the_validator_refuses_a_wrong_category(written, tmp_path):
    eyes = shutil.copytree(written, tmp_path / "copy") / "eyes.csv"
    eyes.write_bytes(eyes.read_bytes().replace(b"6 to 20", b"many"))
    report = frictionless.validate(str(eyes.with_name("datapackage.json")))
    assert report.flatten(["type", "fieldName"]) == [["constraint-error", "hemorrhages"]]


def test_another_reader_gets_text_numbers_and_ordered_grades(written):
    eyes = frictionless.Package(str(written / "datapackage.json")).get_resource("eyes")
    first, *_, last = eyes.read_rows()
    assert (first["patient"], first["visit"], first["hemorrhage_count"]) == ("007", "01", 7)
    assert (last["patient"], last["hemorrhage_count"]) == ("not seen", None)
    resources = json.loads((written / "datapackage.json").read_text())["resources"]
    fields = {field["name"]: field for field in resources[2]["schema"]["fields"]}
    assert fields["hemorrhages"]["categories"][:3] == ["none", "1 to 5", "6 to 20"]
    assert fields["hemorrhages"]["categoriesOrdered"]
    assert fields["macular_whitening_da"]["unit"] == "disc areas"


def test_parquet_has_the_codebooks_types_even_with_no_values(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    images = parquet.read_table(write_run(tmp_path, parquet=True) / "images.parquet")
    assert tuple(images["patient"].to_pylist()) == PATIENTS
    types = {name: str(images[name].type) for name in ("camera", "age", "ward", "beds")}
    assert types == {"camera": "string", "age": "double", "ward": "string", "beds": "int64"}
