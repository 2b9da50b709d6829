"""The real command, with real screening in a spawned worker."""

import json
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from mrgpu.archive.ledger.findings import Job
from mrgpu.archive.work import Examiner, record_of
from mrgpu.cli import main
from mrgpu.core.samples import RETINA
from mrgpu.errors import MrgpuError
from tests.archive.stand_in import by_name, rows, write_files


def test_a_folder_is_screened_and_resumed(tmp_path, screener, capsys):
    folder, out = write_files(tmp_path / "in", {"empty.jpg": "", "Thumbs.db": ""}), tmp_path / "out"
    shutil.copy(RETINA, folder / "=.. é.JPG")
    Image.new("RGB", (600, 400)).save(folder / "black.png")
    command = ["screen", str(folder), f"--out={out}", "--maps", "--device=cpu", "--threads=1"]
    assert main(command) == 1
    assert capsys.readouterr().out.splitlines() == [
        "1 ok, 1 ungradable, 1 error, 1 passed over",
        "0 of 3 eyes flagged: signs found",
        f"Report: {(out / 'index.html').as_uri()}",
    ]
    row, finding = by_name(out)["=.. é.JPG"], screener.analyze(RETINA)
    assert (row["result"], int(row["hemorrhage_count"])) == (
        finding.result,
        finding.hemorrhage_count,
    )
    assert float(row["disc_x"]) == pytest.approx(finding.disc_x, abs=0.01)
    assert (out / row["pictures"]).parent == out / "maps"
    with Image.open(out / row["pictures"] / "hemorrhage.png") as picture:
        assert picture.size == (1411, 1411)
    assert [by_name(out)["black.png"][c] for c in ("result", "hemorrhage_count")] == ["", ""]
    assert len(rows(out, "eyes")) == 3 and (out / "index.html").exists()

    (folder / "empty.jpg").unlink()
    assert main(command) == 0
    assert "0 screened now" in capsys.readouterr().out
    assert main([*command, "--operating-point=sensitive", "--threshold", "hemorrhage=0.9"]) == 0
    assert "0 screened now" in capsys.readouterr().out
    assert json.loads((out / "runs.json").read_text())[-1]["thresholds"]["hemorrhage"] == 0.9
    assert main([*command, "--method=2012"]) == 2
    assert "method default, not 2012" in capsys.readouterr().err


def test_a_worker_without_its_gpu_says_so_and_knows_a_picture_in_another_file(tmp_path, screener):
    (tagged := tmp_path / "tagged.jpg").write_bytes(RETINA.read_bytes() + b"a caption")
    examiner = Examiner(None, "auto", record_of(None, vars(screener.settings))).on("auto:99")
    first, second = (examiner(Job(file)) for file in (RETINA, tagged))
    assert (first.status, first.device) == ("ok", "cpu")
    assert first.picture == second.picture != "" and first.digest != second.digest


@pytest.mark.parametrize(
    "option", ["--threshold=hemorrhage=2", "--threshold=0.5", "--column=patient", "--column==ID"]
)
def test_a_malformed_assignment_is_bad_usage(option, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["screen", str(RETINA), f"--out={tmp_path}", option])
    assert "expected" in capsys.readouterr().err


def test_a_damaged_model_is_named_and_nothing_is_written(tmp_path, capsys):
    model = write_files(tmp_path, {"model.npz": "PK damaged"}) / "model.npz"
    assert main(["screen", str(RETINA), f"--out={tmp_path / 'out'}", f"--model={model}"]) == 2
    assert "model.npz is damaged" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["PK damaged"]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"model_sha256": "0"}, "model file differs"), ({"versions": {"mrgpu": "0"}}, "has mrgpu")],
)
def test_a_worker_with_another_model_or_release_does_no_work(change, message, screener):
    record = record_of(None, vars(screener.settings))
    with pytest.raises(MrgpuError, match=message):
        Examiner(None, "cpu", replace(record, **change))(Job(RETINA))
