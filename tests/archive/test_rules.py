import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrgpu.archive.ledger import LEDGER, open_ledger
from mrgpu.archive.reader import open_run
from mrgpu.archive.rules import decide_again, with_rule
from mrgpu.core.record import Rule, RunRecord
from mrgpu.errors import LedgerError, MrgpuError
from mrgpu.signs.fusion import fuse
from tests.archive.stand_in import RECORD, rows, screen, write_files

TWO_SIGNS = RunRecord(
    **vars(RECORD) | {"rules": {"specific": Rule({"a": 0.6, "b": 0.3}, {"a": 1.2, "b": 2})}}
)
scores = st.floats(0.01, 0.99)


@pytest.mark.parametrize(
    ("point", "own", "threshold"), [("sensitive", {}, 0.1), ("specific", {"hemorrhage": 0.8}, 0.8)]
)
def test_another_rule_decides_again_with_no_screening(point, own, threshold, tmp_path, out):
    folder = write_files(tmp_path / "in", {f"{n}.jpg": f"{n}" for n in range(20)})
    first = screen(folder, out)
    results = [row["result"] for row in rows(out)]
    summary = screen(folder, out, record=vars(with_rule(RECORD, point, own)))
    assert summary.screened == 0 and "20 findings decided again" in str(summary)
    found = [float(row["hemorrhage_score"]) > threshold for row in rows(out)]
    for table in ("images", "eyes"):
        assert [row["result"] == "signs_found" for row in rows(out, table)] == found
    assert summary.published.flagged == sum(found) != first.published.flagged
    last = json.loads((out / "runs.json").read_text())[-1]
    assert (last["settings"]["operating_point"], last["own_thresholds"]) == (point, own)
    assert screen(folder, out).screened == 0
    assert [row["result"] for row in rows(out)] == results


def test_a_run_is_decided_again_without_its_photographs(folder, out):
    screen(folder, out)
    shutil.rmtree(folder)
    with open_ledger(out) as ledger:
        decide_again(ledger, None, {"hemorrhage": 0.99})
    with open_run(out) as run:
        assert {each.eye.result for each in run.eyes()} == {"no_signs"}
        assert (run.record.thresholds["hemorrhage"], run.record.device) == (0.99, "cpu")


@given(scores, scores, scores)
def test_a_threshold_means_what_it_says(a, b, level):
    def verdict(**own):
        return fuse(with_rule(TWO_SIGNS, "specific", own).rule, {"a": a, "b": b})

    if abs(a - level) > 1e-6:
        assert ("a" in verdict(a=level).signs) == (a > level)
    if abs(verdict().score - level) > 1e-6:
        assert bool(verdict(mr=level).signs) == (verdict().score > level)


def test_a_threshold_for_an_unknown_sign_is_refused():
    with pytest.raises(MrgpuError, match=r"one of hemorrhage, mr .* got 'drusen'"):
        with_rule(RECORD, "specific", {"drusen": 0.5})


def test_a_run_of_format_1_is_not_decided_again(out):
    out.mkdir()
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), out / LEDGER)
    with pytest.raises(LedgerError, match="--decisions-from"), open_ledger(out) as ledger:
        decide_again(ledger, "sensitive", {})
