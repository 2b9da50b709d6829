import json
from dataclasses import replace

import pytest

from mrgpu.errors import MrgpuError
from mrgpu.eye.warp import Warp
from mrgpu.review.files import read_exported
from mrgpu.review.format1 import Mark
from tests.report.cases import decide, export, give, publish, read_table, review, square


def test_a_graders_latest_review_counts_and_every_file_is_kept(out, entries):
    decide(out, entries, review(entries[0], day=2, rejected=(2,)))
    eye = decide(out, entries, review(entries[0], day=1, accepted=(2,)))
    assert "whitening" not in eye.signs
    eye = decide(out, entries, review(entries[0], day=3, grader=""))  # 0.1.0 often lost the name.
    assert "whitening" in eye.signs
    assert not eye.reviewed
    assert len(list((out / "decisions").iterdir())) == 3


def test_it_is_finished_once_every_counted_lesion_is_decided(out, entries):
    assert (
        decide(out, entries, review(entries[0], accepted=(0, 1), rejected=(2,))).review == "partly"
    )
    assert decide(out, entries, review(entries[1], accepted=(0,))).review == "yes"


@pytest.mark.parametrize("what", ["photograph", "findings", "file on disk"])
def test_stale_decisions_are_refused_whole(out, entries, tmp_path, what):
    first, second = entries
    file = export(tmp_path / "d.json", review(second, accepted=(0,)), review(first, rejected=(0,)))
    if what == "photograph":
        first = replace(first, digest="0" * 64)
    elif what == "findings":
        first = replace(first, finding=replace(first.finding, lesions=first.finding.lesions[::-1]))
    else:
        first.file.write_bytes(second.file.read_bytes())
    with pytest.raises(MrgpuError, match=r"first\.jpg .* No decisions were applied"):
        give(out, [first, second], file)
    assert not out.exists()


def test_kept_decisions_stop_counting_when_their_photograph_changes(out, entries, caplog):
    decide(out, entries, review(entries[0], rejected=(2,)))
    (eye,) = publish(out, [(replace(entries[0], digest="0" * 64), entries[1])], pages=0)
    assert "whitening" in eye.signs
    assert "first.jpg has changed since it was reviewed" in caplog.text
    assert read_table(out / "training" / "manifest.csv") == []
    assert not list(out.glob("training/masks/*"))


@pytest.mark.parametrize(
    ("decided", "message"),
    [
        ({"accepted": (3,)}, "does not have the lesions"),
        ({"rejected": (-1,)}, "does not have the lesions"),
        ({"accepted": (1,), "rejected": (1,)}, "both accepted and rejected"),
        ({"complete": ("papilledema",)}, "not assessed for papilledema"),
        ({"added": (Mark("drusen", "", square(9, 9, 9)),)}, "no known kind"),
        ({"added": (Mark("whitening", "", ((1, 1),)),)}, "no outline"),
        ({"disc": (float("nan"), 1)}, "far outside"),
        ({"fovea": (1e9, 1)}, "far outside"),
        ({"fovea": (float("inf"), 1)}, "far outside"),
        ({"accepted": (float("inf"),)}, "is damaged"),
        ({"warp": Warp(radius=float("inf"))}, "is damaged"),
    ],
)
def test_impossible_decisions_are_refused(out, entries, decided, message):
    with pytest.raises(MrgpuError, match=message):
        decide(out, entries, review(entries[0], **decided))


@pytest.mark.parametrize(
    "content",
    [b"", b"\xff\xd8\xff", b"[]", b"{}", b'{"format": "mrgpu decisions 2"}', b"[" * 10**5],
    ids=range(6),
)
def test_other_files_are_named(tmp_path, content):
    (file := tmp_path / "other.json").write_bytes(content)
    with pytest.raises(MrgpuError, match=r"other\.json is damaged, or was not exported"):
        read_exported(file)


def test_every_missing_or_wrong_field_is_explained(entries, tmp_path):
    file = export(tmp_path / "d.json", review(entries[0]))
    content = json.loads(file.read_text())
    (whole,) = content["reviews"]
    broken = [{k: v for k, v in whole.items() if k != name} for name in whole]
    broken += [whole | {name: 5} for name in ("warp", "changed", "accepted", "added", "disc")]
    broken += [whole | {"changed": "2026-01-01"}, whole | {"warp": {"weights": [[0, 0]] * 3}}]
    for each in broken:
        file.write_text(json.dumps(content | {"reviews": [each]}))
        with pytest.raises(MrgpuError, match="is damaged"):
            read_exported(file)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_reads_the_same(entries, tmp_path, encoding):
    file = export(tmp_path / "d.json", original := review(entries[0], grader="Ñ", accepted=(1,)))
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), encoding)
    assert read_exported(file).old == (original,)
