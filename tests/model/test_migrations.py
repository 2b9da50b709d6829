"""Models that users stored with a release keep their scores. The fixtures are never remade."""

import json
from pathlib import Path

import pytest

from mrgpu import Screener
from mrgpu.core.files import digest_of
from tests.model.painted import painted

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The first is the model that shipped with 0.1.0. The second is tiny, and has a tuned network.
FROZEN = {"model-0.1.0.npz": "50ee4497d2f576dc", "model-format-1.npz": "5e9f8cd69bde3dd8"}
RELEASED = json.loads((FIXTURES / "scores-0.1.0.json").read_text())
"""What release 0.1.0 gave with each."""


@pytest.mark.parametrize("name", FROZEN)
def test_the_fixtures_are_as_released(name):
    assert digest_of(FIXTURES / name).startswith(FROZEN[name])


@pytest.mark.parametrize("method", ["default", "2017", "2012"])
@pytest.mark.parametrize("name", FROZEN)
def test_format_1_keeps_its_scores_and_decisions(name, method):
    screener = Screener(FIXTURES / name, "cpu", method=method, threads=1)
    cases = [case for case in RELEASED[name] if case["method"] == method]
    assert cases
    for case in cases:
        finding = screener.analyze(painted(case["strength"]))
        assert finding.scores == pytest.approx(case["scores"], abs=0.05)
        assert list(finding.signs) == case["signs"]
