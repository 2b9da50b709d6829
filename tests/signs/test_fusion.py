import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrgpu.core.finding import BELOW_THRESHOLD, FAINT, Finding, Lesion
from mrgpu.core.record import Rule
from mrgpu.core.signs import SIGNS
from mrgpu.signs.fusion import decide, fuse

SPECIFIC = Rule(dict.fromkeys(SIGNS, 0.5), dict.fromkeys(SIGNS, 1.2))
SENSITIVE = Rule(dict.fromkeys(SIGNS, 0.2), SPECIFIC.weights)


def verdict(scores, rule=SPECIFIC):
    return fuse(rule, dict(zip(SIGNS, scores, strict=True)))


@pytest.mark.parametrize(("index", "sign"), list(enumerate(SIGNS)))
def test_any_one_sign_is_enough(index, sign):
    assert verdict(np.eye(3)[index] * 0.6).signs == (sign,)


def test_faint_signs_add_up_and_are_named():
    assert verdict([0.45, 0.05, 0.4]).signs == ("hemorrhage", "discoloration")


def test_the_sensitive_point_flags_more():
    assert verdict([0.3, 0, 0]).signs == ()
    assert verdict([0.3, 0, 0], SENSITIVE).signs == ("hemorrhage",)


def test_severe_cases_are_still_ranked_and_a_spotless_eye_scores_zero():
    assert 0 == verdict([0] * 3).score < verdict([0.9] * 3).score < verdict([1] * 3).score < 1


@settings(derandomize=True)
@given(st.lists(st.floats(0, 1, width=16), min_size=3, max_size=3), st.booleans())
def test_every_flagged_eye_ranks_above_every_cleared_one(scores, sensitive):
    found = verdict(scores, SENSITIVE if sensitive else SPECIFIC)
    assert bool(found.signs) == (found.score > 0.5)


def test_lesions_are_counted_exactly_when_their_sign_is_found():
    kinds = [("hemorrhage", 2, False), ("hemorrhage", 0.1, True), ("whitening", 0.1, True)]
    kinds.append(("whitening", 0.3, True))
    lesions = tuple(Lesion(k, 0, 0, 9, 0.5, odds=odds, faint=faint) for k, odds, faint in kinds)
    found = Finding("a", "ok", scores={"hemorrhage": 0.7, "whitening": 0.3}, lesions=lesions)
    specific = decide(found, SPECIFIC)
    assert [each.reason for each in specific.lesions] == ["", FAINT, *[BELOW_THRESHOLD] * 2]
    assert (specific.hemorrhage_count, specific.discolored_segment_count) == (1, None)
    sensitive = decide(specific, SENSITIVE)
    assert [each.reason for each in sensitive.lesions] == ["", FAINT, FAINT, ""]
    assert decide(sensitive, SPECIFIC) == specific
