from dataclasses import replace
from unittest.mock import Mock

import pytest

from mrgpu.core.finding import Finding
from mrgpu.core.signs import SIGNS
from mrgpu.errors import DeviceError
from tests.cuda import verify

EVEN = dict.fromkeys(SIGNS, 0.5)
FINDING = Finding("a.jpg", "ok", result="no_signs", mr_score=0.5, scores=EVEN)


@pytest.mark.parametrize(
    ("change", "agrees", "line"),
    [
        ({"mr_score": 0.51, "result": "signs_found"}, True, "no_signs became signs_found"),
        ({"scores": EVEN | {"whitening": 0.53}}, False, "up to 0.03"),
        ({"scores": EVEN | {"whitening": float("nan")}}, False, "a.jpg"),
        ({"status": "ungradable"}, False, "ungradable on the GPU"),
    ],
)
def test_findings_are_compared_by_score_and_flips_are_listed(capsys, change, agrees, line):
    assert verify.compare([FINDING], [replace(FINDING, **change)]) == agrees
    assert line in capsys.readouterr().out


def test_nothing_passes_without_a_gpu(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(verify, "find_gpus", Mock(side_effect=DeviceError("no driver")))
    with pytest.raises(SystemExit, match="2"):
        verify.main(["--out", str(tmp_path)])
    assert "needs a GPU: no driver" in capsys.readouterr().err


def test_a_missing_tool_is_a_failure():
    assert not verify.succeeds("no-such-sanitizer")
