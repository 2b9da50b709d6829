import json

from mrgpu.cli import export, main
from mrgpu.results.export.formats import WRITERS
from tests.archive.stand_in import rows, screen, write_files


def test_a_finished_run_is_exported_once(tmp_path, capsys):
    texts = {f"{n}.jpg": f"photograph {n}" for n in range(8)} | {"bad.jpg": "blurred"}
    screen(write_files(tmp_path / "in", texts), run := tmp_path / "run")
    command = ["export", str(run), "--format", "geojson", "--out", str(tmp_path / "out")]
    assert main(command) == 0
    files = [json.loads(file.read_text()) for file in (tmp_path / "out").glob("*.geojson")]
    counted = [row for row in rows(run, "lesions") if row["counted"] == "yes"]
    assert (len(files), sum(len(file["features"]) for file in files)) == (8, len(counted))
    assert counted
    assert main(command) == 2
    assert "already exists" in capsys.readouterr().err


def test_the_command_offers_every_format():
    assert tuple(WRITERS) == export.FORMATS
