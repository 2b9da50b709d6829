"""`mrgpu demo` and `mrgpu report`, with the built-in model."""

import shutil

import pytest

from mrgpu.archive.ledger import open_ledger
from mrgpu.cli import main
from tests.report.cases import export, read_table, review

SIMULATED = "Demo: SIMULATED signs"


def demo(out):
    return main(["demo", f"--out={out}", "--device=cpu", "--threads=1"])


def simulated_row(out, table):
    (row,) = (row for row in read_table(out / table) if row["patient"] == SIMULATED)
    return row


def test_from_the_demo_through_a_review_to_labels(tmp_path, capsys):
    out = tmp_path / "demo"
    assert demo(out) == 0
    assert (out / "index.html").as_uri() in capsys.readouterr().out
    assert [(row["patient"], row["result"]) for row in read_table(out / "eyes.csv")] == [
        (SIMULATED, "signs_found"),
        ("Demo: healthy eye", "no_signs"),
    ]
    shutil.rmtree(out / "report")
    assert main(["report", str(out), "--eye", SIMULATED]) == 0
    (page,) = (out / "report").iterdir()
    assert SIMULATED in page.read_text("utf-8")
    assert main(["report", str(out)]) == 0
    assert len(list((out / "report").iterdir())) == 2

    with open_ledger(out) as ledger:
        (entry,) = (each for each in ledger.entries() if each.identity.patient == SIMULATED)
    everything = tuple(range(len(entry.finding.lesions)))
    file = export(tmp_path / "d.json", review(entry, rejected=everything, complete=("whitening",)))
    images = (out / "images.csv").read_bytes()
    assert main(["report", str(out), "--decisions", str(file)]) == 0
    shutil.move(file, file := tmp_path / "elsewhere.json")
    (out / "eyes.csv").unlink()
    assert demo(out) == 0  # a resumed run
    for table in ("eyes.csv", "patients.csv"):
        row = simulated_row(out, table)
        assert (row["result"], row["reviewed"]) == ("no_signs", "yes")
    assert 'class="result no_signs"' in page.read_text("utf-8")
    assert simulated_row(out, "training/manifest.csv")["whitening_mask"] == "none"
    assert (out / "images.csv").read_bytes() == images

    with entry.file.open("ab") as photograph:
        photograph.write(b"edited")
    assert demo(out) == 0
    row = simulated_row(out, "eyes.csv")
    assert (row["result"], row["reviewed"]) == ("signs_found", "no")
    capsys.readouterr()
    assert main(["report", str(out), "--decisions", str(file)]) == 2
    assert "No decisions were applied" in capsys.readouterr().err


@pytest.mark.parametrize("options", [[], ["--decisions", "missing.json"]])
def test_a_folder_without_a_run_is_refused(tmp_path, capsys, options):
    assert main(["report", str(tmp_path), *options]) == 2
    assert "holds no results" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
